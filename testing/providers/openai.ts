import { bearer, halves, message, sse, type Wire } from './wire.js';

interface Body {
  model: string;
  messages: { role: string; content: string | { text?: string; image_url?: { url: string } }[] | null }[];
  temperature?: number;
  max_tokens?: number;
  stream_options?: { include_usage?: boolean };
}

const chunk = (fields: object): string =>
  sse({ id: 'chatcmpl-1', object: 'chat.completion.chunk', created: 1, model: 'test', ...fields });
const choice = (delta: object, reason: string | null = null): string =>
  chunk({ choices: [{ index: 0, delta, finish_reason: reason }] });
const error = (status: number, text: string): object => ({
  error: { message: text, type: status >= 500 ? 'server_error' : 'invalid_request_error', param: null, code: status },
});

export const openai: Wire<Body> = {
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
      .flatMap((part) => {
        const [, mediaType, data] = /^data:(.+?);base64,(.*)$/.exec(part.image_url?.url ?? '') ?? [];
        return mediaType && data ? [{ mediaType, data }] : [];
      }),
    temperature: body.temperature,
    maxOutputTokens: body.max_tokens,
  }),
  badKey: [401, 'Incorrect API key provided'],
  error,
  open: () => [choice({ role: 'assistant', content: '' })],
  text: (content) => choice({ content }),
  call: (name, input) => [
    choice({ tool_calls: [{ index: 0, id: 'call_1', type: 'function', function: { name, arguments: '' } }] }),
    ...halves(input).map((part) => choice({ tool_calls: [{ index: 0, function: { arguments: part } }] })),
  ],
  fail: (status, text) => sse(error(status, text)),
  finish: ({ inputTokens: input, outputTokens: output }, body, called) => {
    const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
    const asked = body.stream_options?.include_usage ? [chunk({ choices: [], usage })] : [];
    return [choice({}, called ? 'tool_calls' : 'stop'), ...asked, 'data: [DONE]\n\n'];
  },
};
