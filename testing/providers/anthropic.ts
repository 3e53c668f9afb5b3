import { halves, message, sse, type Wire } from './wire.js';

interface Body {
  model: string;
  system?: { text: string }[];
  messages: { role: string; content: { text?: string; source?: { media_type: string; data: string } }[] }[];
  temperature?: number;
  max_tokens: number;
}

const TYPES: Record<number, string> = {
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
  error: { type: TYPES[status] ?? (status >= 500 ? 'api_error' : 'invalid_request_error'), message: text },
});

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
  }),
  badKey: [401, 'invalid x-api-key'],
  error,
  open: () => [
    event('message_start', {
      message: { id: 'msg_1', type: 'message', role: 'assistant', content: [], usage: { input_tokens: 0 } },
    }),
    event('content_block_start', { index: 0, content_block: { type: 'text', text: '' } }),
    event('ping'),
  ],
  text: (text) => event('content_block_delta', { index: 0, delta: { type: 'text_delta', text } }),
  call: (name, input) => [
    event('content_block_stop', { index: 0 }),
    event('content_block_start', { index: 1, content_block: { type: 'tool_use', id: 'toolu_1', name, input: {} } }),
    ...halves(input).map((part) =>
      event('content_block_delta', { index: 1, delta: { type: 'input_json_delta', partial_json: part } }),
    ),
  ],
  fail: (status, text) => event('error', error(status, text)),
  finish: ({ inputTokens, outputTokens }, _, called) => [
    event('content_block_stop', { index: Number(called) }),
    event('message_delta', {
      delta: { stop_reason: called ? 'tool_use' : 'end_turn', stop_sequence: null },
      usage: { input_tokens: inputTokens, output_tokens: outputTokens },
    }),
    event('message_stop'),
  ],
};
