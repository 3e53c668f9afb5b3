import { claudeFaults, signThinking, thoughtsIn, type ClaudeBlock, type ClaudeRequest } from './claude.js';
import { claudeSchemaFaults } from './schemas.js';
import { hasCall, message, sse, type Block, type Ending, type Wire } from './wire.js';

interface Body extends ClaudeRequest {
  messages: { role: string; content: (ClaudeBlock & { source?: { media_type: string; data: string } })[] }[];
  tools?: { name: string; input_schema: object }[];
}

const STOP_REASONS = { length: 'max_tokens', 'content-filter': 'refusal' };
const ERROR_TYPES: Record<number, string> = {
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

const event = (type: string, fields: object = {}): string => sse({ type, ...fields }, type);
const error = (status: number, text: string): object => ({
  type: 'error',
  error: { type: ERROR_TYPES[status] ?? (status >= 500 ? 'api_error' : 'invalid_request_error'), message: text },
});

const blockDelta = ({ index }: Block, delta: object): string => event('content_block_delta', { index, delta });

/** The JSON schema that the reply must follow: either the output format, or the input of a forced tool named `json`. */
function responseSchemaOf({ output_config: output, tool_choice: choice, tools }: Body): object | undefined {
  return output?.format?.schema ?? (choice && tools?.find(({ name }) => name === 'json')?.input_schema);
}

function stopReasonOf(reason: Ending['reason'], blocks: Block[]): string {
  if (reason) return STOP_REASONS[reason];
  return hasCall(blocks) ? 'tool_use' : 'end_turn';
}

/** Anthropic's Messages API, as the mock provider serves it. */
export const anthropic: Wire<Body> = {
  base: '/v1',
  route: /^\/v1\/messages$/,
  contentType: 'text/event-stream',
  env: (url, key) => ({ WAKELINE_ANTHROPIC_URL: url, ANTHROPIC_API_KEY: key }),
  keyOf: (headers) => headers['x-api-key'] as string | undefined,
  read: (body) => ({
    model: body.model,
    messages: [
      ...(body.system ? [message('system', body.system)] : []),
      ...body.messages.map(({ role, content }) => message(role, content)),
    ],
    images: body.messages
      .flatMap(({ content }) => content)
      .flatMap(({ source }) => (source ? [{ mediaType: source.media_type, data: source.data }] : [])),
    temperature: body.temperature,
    maxOutputTokens: body.max_tokens,
    thoughts: thoughtsIn(body),
    effort: body.output_config?.effort ?? body.thinking?.budget_tokens,
    responseFormat: responseSchemaOf(body) && { type: 'json', schema: responseSchemaOf(body) },
  }),
  *faults(body, headers) {
    yield* claudeFaults(body, { name: 'anthropic', betas: String(headers['anthropic-beta']).split(',') });
    yield* claudeSchemaFaults(body.output_config?.format?.schema);
    if (body.tools?.some(({ input_schema: schema }) => (schema as { type?: string }).type !== 'object')) {
      yield "tools.input_schema.type: Input should be 'object'";
    }
  },
  badKey: [401, 'invalid x-api-key'],
  noCredit: [400, 'Your credit balance is too low to access the Anthropic API. Please go to Plans & Billing'],
  error,
  open: () => [
    event('message_start', {
      message: { id: 'msg_1', type: 'message', role: 'assistant', content: [], usage: { input_tokens: 0 } },
    }),
    event('ping'),
  ],
  ping: event('ping'),
  start({ type, index, id, name }) {
    const empty = type === 'call' ? { type: 'tool_use', id: `toolu_${id}`, name, input: {} } : { type, [type]: '' };
    return [event('content_block_start', { index, content_block: empty })];
  },
  delta: (block, delta) => [
    block.type === 'call'
      ? blockDelta(block, { type: 'input_json_delta', partial_json: delta })
      : blockDelta(block, { type: `${block.type}_delta`, [block.type]: delta }),
  ],
  stop(block, body) {
    const stop = event('content_block_stop', { index: block.index });
    if (block.type !== 'thinking') return block.cut ? [] : [stop];
    const signature = signThinking(block.content, body, 'anthropic');
    return [blockDelta(block, { type: 'signature_delta', signature }), stop];
  },
  fail: (status, text) => event('error', error(status, text)),
  finish: ({ inputTokens, outputTokens, reason }, _, blocks) => [
    event('message_delta', {
      delta: { stop_reason: stopReasonOf(reason, blocks) },
      usage: { input_tokens: inputTokens, output_tokens: outputTokens },
    }),
    event('message_stop'),
  ],
};
