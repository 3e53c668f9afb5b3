import { openAiSchemaFaults, type JsonSchemaFormat } from './schemas.js';
import { sign, verify } from './signatures.js';
import { bearer, imageIn, message, sse, type Block, type Wire } from './wire.js';

interface Item {
  type?: string;
  id?: string;
  role?: string;
  content?: string | { text?: string; image_url?: string }[];
  call_id?: string;
  output?: string;
  encrypted_content?: string;
}

interface Body {
  model: string;
  input: Item[];
  tools?: { name: string }[];
  temperature?: number;
  max_output_tokens?: number;
  store?: boolean;
  include?: string[];
  reasoning?: { effort?: string };
  text?: { format?: JsonSchemaFormat & { type: string } };
}

const COMMON_EFFORTS = ['low', 'medium', 'high'];
/** The first entry that matches a model applies. A model with no efforts does not reason. */
const MODELS = [
  { id: /^gpt-6-(sol|luna)$/, efforts: ['none', ...COMMON_EFFORTS, 'xhigh', 'max'] },
  { id: /^gpt-6/, efforts: [...COMMON_EFFORTS, 'xhigh', 'max'] },
  { id: /^gpt-5\.1/, efforts: ['none', ...COMMON_EFFORTS] },
  { id: /^gpt-5\./, efforts: ['none', ...COMMON_EFFORTS, 'xhigh'] },
  { id: /^gpt-5/, efforts: ['minimal', ...COMMON_EFFORTS] },
  { id: /^o\d/, efforts: COMMON_EFFORTS },
  { id: /^gpt-4/, efforts: [] },
];

const CODES: Record<number, string> = { 400: 'invalid_request_error', 429: 'rate_limit_exceeded' };
const INCOMPLETE = { length: 'max_output_tokens', 'content-filter': 'content_filter' };

const event = (type: string, fields: object = {}): string => sse({ type, sequence_number: 0, ...fields }, type);
const error = (status: number, text: string): object => {
  const code = CODES[status] ?? (status >= 500 ? 'server_error' : 'invalid_request_error');
  return { error: { message: text, type: code, param: null, code } };
};

/** An item's id ends in `r` if reasoning came before it, since the real service also knows that by the id. */
function itemOf({ type, id, name, content, afterThinking }: Block, body: Body, isDone: boolean): object {
  const suffix = `${id}${afterThinking ? 'r' : ''}`;
  if (type === 'text') return { type: 'message', id: `msg_${suffix}`, role: 'assistant' };
  if (type === 'call') {
    const status = isDone ? 'completed' : 'in_progress';
    return { type: 'function_call', id: `fc_${suffix}`, call_id: `call_${id}`, name, arguments: content, status };
  }
  const encrypted = isDone && body.include?.includes('reasoning.encrypted_content');
  return { type: 'reasoning', id: `rs_${id}`, encrypted_content: encrypted ? sign(content, body.model) : null };
}

/** The error messages for each rule that the request's input items break. */
function* itemFaults({ model, input, store = true }: Body): Generator<string> {
  const hasItem = (type: string, callId: string): boolean =>
    input.some((item) => item.type === type && item.call_id === callId);
  let hasReasoned = false;
  for (const [at, { type, role, id = '', call_id: callId = '', encrypted_content: encrypted }] of input.entries()) {
    if (type === 'reasoning' || role === 'user' || type === 'function_call_output') hasReasoned = type === 'reasoning';
    if (!store && (type === 'item_reference' || (type === 'reasoning' && !encrypted))) {
      yield `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false`;
    }
    if (encrypted && !verify(encrypted, model)) yield `The encrypted content for item ${id} could not be verified`;
    const next = input[at + 1];
    const isFollowedByModel = next !== undefined && (next.role ?? 'assistant') === 'assistant';
    if (type === 'reasoning' && !isFollowedByModel) {
      yield `Item '${id}' of type 'reasoning' was provided without its required following item`;
    }
    if (type !== 'item_reference' && id.endsWith('r') && !hasReasoned) {
      yield `Item '${id}' was provided without its required 'reasoning' item`;
    }
    if (type === 'function_call' && !hasItem('function_call_output', callId)) {
      yield `No tool output found for function call ${callId}`;
    }
    if (type === 'function_call_output' && !hasItem('function_call', callId)) {
      yield `No tool call found for function call output with call_id ${callId}`;
    }
  }
}

/** OpenAI's Responses API, as the mock provider serves it. */
export const openai: Wire<Body> = {
  base: '/v1',
  route: /^\/v1\/responses$/,
  contentType: 'text/event-stream',
  env: (url, key) => ({ WAKELINE_OPENAI_PLATFORM_URL: url, OPENAI_PLATFORM_API_KEY: key }),
  keyOf: bearer,
  read: ({ model, input, text: { format } = {}, ...body }) => ({
    model,
    messages: input.flatMap(({ role, content, output }) => {
      if (role) return message(role, content);
      return output === undefined ? [] : message('tool', output);
    }),
    images: input
      .flatMap(({ content }) => (Array.isArray(content) ? content : []))
      .flatMap((part) => imageIn(part.image_url)),
    thoughts: input.flatMap((item) => verify(item.encrypted_content, model)?.thought ?? []),
    temperature: body.temperature,
    maxOutputTokens: body.max_output_tokens,
    effort: body.reasoning?.effort,
    responseFormat: format && { type: 'json', schema: format.schema },
  }),
  *faults(body) {
    const { model, max_output_tokens: limit = 16, reasoning: { effort } = {}, text: { format } = {} } = body;
    const efforts = MODELS.find(({ id }) => id.test(model))?.efforts;
    if (limit < 16) yield `Invalid 'max_output_tokens': integer below minimum value. Expected >= 16, but got ${limit}`;
    if (effort && efforts && !efforts.includes(effort)) {
      yield `Unsupported value: '${effort}' is not supported with the '${model}' model`;
    }
    if (efforts?.length && effort !== 'none' && body.temperature !== undefined) {
      yield "Unsupported parameter: 'temperature' is not supported with this model";
    }
    if (format?.type === 'json_schema') yield* openAiSchemaFaults(format);
    if (format?.type === 'json_object' && !/json/i.test(JSON.stringify(body.input))) {
      yield "Response input messages must contain the word 'json' in some form to use 'text.format' of type 'json_object'";
    }
    yield* itemFaults(body);
  },
  badKey: [401, 'Incorrect API key provided'],
  noCredit: [400, 'Billing hard limit has been reached'],
  error,
  open: () => [event('response.created', { response: { id: 'resp_1', created_at: 1, model: 'test' } })],
  ping: event('keepalive'),
  start: (block, body) => [
    event('response.output_item.added', { output_index: block.index, item: itemOf(block, body, false) }),
  ],
  delta(block, delta, body) {
    // The text of its reasoning is never sent in the clear.
    if (block.type === 'thinking') return [];
    const type = block.type === 'text' ? 'response.output_text.delta' : 'response.function_call_arguments.delta';
    const { id } = itemOf(block, body, false) as { id: string };
    return [event(type, { item_id: id, output_index: block.index, delta })];
  },
  stop: (block, body) =>
    block.cut
      ? []
      : [event('response.output_item.done', { output_index: block.index, item: itemOf(block, body, true) })],
  fail: (status, text) => event('error', error(status, text)),
  finish({ inputTokens, outputTokens, reason }) {
    const usage = { input_tokens: inputTokens, output_tokens: outputTokens };
    if (!reason) return [event('response.completed', { response: { usage } })];
    return [event('response.incomplete', { response: { usage, incomplete_details: { reason: INCOMPLETE[reason] } } })];
  },
};
