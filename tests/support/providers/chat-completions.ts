import { geminiSignatureFaults } from './gemini.js';
import { openAiSchemaFaults, type JsonSchemaFormat } from './schemas.js';
import { sign, verify } from './signatures.js';
import { bearer, hasCall, imageIn, message, sse, type Block, type Ending, type Wire } from './wire.js';

interface Message {
  role: string;
  content: string | { text?: string; image_url?: { url: string } }[] | null;
  reasoning_content?: string;
  reasoning?: string;
  tool_calls?: { id: string; extra_content?: { google: { thought_signature: string } } }[];
  tool_call_id?: string;
}

interface Body {
  model: string;
  messages: Message[];
  tools?: object[];
  temperature?: number;
  max_tokens?: number;
  max_completion_tokens?: number;
  reasoning_effort?: string;
  response_format?: { type: string; json_schema?: JsonSchemaFormat };
  stream_options?: { include_usage?: boolean };
}

const FINISH_REASONS = { length: 'length', 'content-filter': 'content_filter' };

const chunk = (fields: object): string =>
  sse({ id: 'chatcmpl-1', object: 'chat.completion.chunk', created: 1, model: 'test', ...fields });
const choice = (delta: object, reason: string | null = null): string =>
  chunk({ choices: [{ index: 0, delta, finish_reason: reason }] });
const error = (status: number, text: string): object => ({
  error: { message: text, type: status >= 500 ? 'server_error' : 'invalid_request_error', param: null, code: status },
});

function signaturesOf({ tool_calls: calls = [] }: Message): (string | undefined)[] {
  return calls.map((call) => call.extra_content?.google.thought_signature);
}

function* messageFaults({ model, messages, tools }: Body): Generator<string> {
  const lastUserIndex = messages.findLastIndex(({ role }) => role === 'user');
  let unanswered: string[] = [];
  for (const [at, chatMessage] of messages.entries()) {
    const { role, tool_calls: calls = [], tool_call_id: answeredId = '' } = chatMessage;
    if (role === 'tool' && !unanswered.includes(answeredId)) {
      yield "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'";
    }
    if (role !== 'tool' && unanswered.length > 0) break;
    unanswered = role === 'tool' ? unanswered.filter((id) => id !== answeredId) : calls.map(({ id }) => id);
    if (role === 'assistant' && !chatMessage.content && calls.length === 0) yield 'content or tool_calls must be set';

    if (/deepseek/.test(model) && tools && role === 'assistant' && chatMessage.reasoning_content === undefined) {
      yield 'The `reasoning_content` in the thinking mode must be passed back to the API.';
    }
    if (/gpt-oss/.test(model) && chatMessage.reasoning_content !== undefined) {
      yield `property 'messages.${at}.assistant.reasoning_content' is unsupported`;
    }
    if (/mistral/.test(model) && calls.some(({ id }) => !/^[a-zA-Z\d]{9}$/.test(id))) {
      yield 'Tool call id must be a-z, A-Z, 0-9, with a length of 9';
    }
    for (const [nth, signature] of signaturesOf(chatMessage).entries()) {
      yield* geminiSignatureFaults(model, signature, at > lastUserIndex && nth === 0);
    }
  }
  if (unanswered.length > 0) yield "An assistant message with 'tool_calls' must be followed by tool messages";
}

function* faults(body: Body): Generator<string> {
  const { model, max_tokens: limit, response_format: format } = body;
  if (/^(gpt-[5-9]|o\d)/.test(model)) {
    if (limit) {
      yield "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'";
    }
    if ((body.temperature ?? 1) !== 1) yield "Unsupported value: 'temperature' supports only the default (1)";
  }
  if (/^gpt-(5\.[4-9]|[6-9])/.test(model) && body.tools && body.reasoning_effort !== 'none') {
    yield `Function tools with reasoning_effort are not supported for ${model} in /v1/chat/completions. Use /v1/responses`;
  }
  if (/^gpt-4o/.test(model) && limit && limit > 16_384) {
    yield `max_tokens is too large: ${limit}. This model supports at most 16384 completion tokens`;
  }
  if (/^gpt-\d/.test(model) && format?.json_schema) yield* openAiSchemaFaults(format.json_schema);
  if (/deepseek/.test(model) && format?.json_schema) yield 'This response_format type is unavailable now';
  if (
    /^gpt-\d|deepseek/.test(model) &&
    format?.type === 'json_object' &&
    !/json/i.test(JSON.stringify(body.messages))
  ) {
    yield "'messages' must contain the word 'json' in some form, to use 'response_format' of type 'json_object'";
  }
  yield* messageFaults(body);
}

function finishReasonOf(reason: Ending['reason'], blocks: Block[]): string {
  if (reason) return FINISH_REASONS[reason];
  return hasCall(blocks) ? 'tool_calls' : 'stop';
}

/**
 * OpenAI's Chat Completions API, as the mock provider serves it. The model's name selects further rules: OpenAI's for
 * `gpt-5` and `gpt-4o`, Cerebras's for `gpt-oss`, and their makers' for `deepseek`, `gemini` and `mistral`.
 */
export const chatCompletions: Wire<Body> = {
  base: '/v1',
  route: /^\/v1\/chat\/completions$/,
  contentType: 'text/event-stream',
  env: (url, key) => ({ WAKELINE_OPENAI_URL: url, OPENAI_API_KEY: key }),
  keyOf: bearer,
  read: (body) => ({
    model: body.model,
    messages: body.messages.map(({ role, content }) => message(role, content)),
    images: body.messages
      .flatMap(({ content }) => (Array.isArray(content) ? content : []))
      .flatMap((part) => imageIn(part.image_url?.url)),
    temperature: body.temperature,
    maxOutputTokens: body.max_completion_tokens ?? body.max_tokens,
    thoughts: body.messages
      .flatMap((chatMessage) => [
        chatMessage.reasoning_content,
        chatMessage.reasoning,
        verify(signaturesOf(chatMessage)[0], body.model)?.thought,
      ])
      .flatMap((thought) => (thought?.trim() ? thought : [])),
    effort: body.reasoning_effort,
    responseFormat: body.response_format && { type: 'json', schema: body.response_format.json_schema?.schema },
  }),
  faults,
  noCredit: [400, 'Billing hard limit has been reached'],
  badKey: [401, 'Incorrect API key provided'],
  error,
  open: () => [choice({ role: 'assistant', content: '' })],
  ping: ': keep-alive\n\n',
  start({ type, id, name, callsBefore: index, afterThinking = '' }, { model }) {
    if (type !== 'call') return [];
    const isSigned = /gemini/.test(model) && index === 0;
    const extra = isSigned ? { google: { thought_signature: sign(afterThinking, model) } } : undefined;
    const call = { index, id, type: 'function', function: { name, arguments: '' }, extra_content: extra };
    return [choice({ tool_calls: [call] })];
  },
  delta({ type, callsBefore: index }, delta, { model }) {
    if (type === 'text') return [choice({ content: delta })];
    if (type === 'call') return [choice({ tool_calls: [{ index, function: { arguments: delta } }] })];
    if (/gemini/.test(model)) return [];
    return [choice(/gpt-oss/.test(model) ? { reasoning: delta } : { reasoning_content: delta })];
  },
  stop: () => [],
  fail: (status, text) => sse(error(status, text)),
  finish({ inputTokens: input, outputTokens: output, reason }, body, blocks) {
    const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
    const usageChunks = body.stream_options?.include_usage ? [chunk({ choices: [], usage })] : [];
    return [choice({}, finishReasonOf(reason, blocks)), ...usageChunks, 'data: [DONE]\n\n'];
  },
};
