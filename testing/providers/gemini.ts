import { message, sse, type Wire } from './wire.js';

interface Body {
  systemInstruction?: { parts: { text: string }[] };
  contents: { role: string; parts: { text?: string; inlineData?: { mimeType: string; data: string } }[] }[];
  generationConfig?: { temperature?: number; maxOutputTokens?: number };
}

const STATUSES: Record<number, string> = {
  400: 'INVALID_ARGUMENT',
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  429: 'RESOURCE_EXHAUSTED',
  503: 'UNAVAILABLE',
};

const candidate = (text: string): object => ({ index: 0, content: { role: 'model', parts: [{ text }] } });
const error = (code: number, text: string): object => ({
  error: { code, message: text, status: STATUSES[code] ?? 'INTERNAL' },
});

export const gemini: Wire<Body> = {
  base: '/v1beta',
  route: /^\/v1beta\/models\/([^/]+):streamGenerateContent\?alt=sse$/,
  contentType: 'text/event-stream',
  env: (url, key) => ({ WAKELINE_GEMINI_URL: url, GEMINI_API_KEY: key }),
  keyOf: (headers) => headers['x-goog-api-key'] as string | undefined,
  read: (body, model) => ({
    model,
    messages: [
      ...(body.systemInstruction ? [message('system', body.systemInstruction.parts)] : []),
      ...body.contents.map(({ role, parts }) => message(role, parts)),
    ],
    images: body.contents
      .flatMap(({ parts }) => parts)
      .flatMap(({ inlineData }) => (inlineData ? [{ mediaType: inlineData.mimeType, data: inlineData.data }] : [])),
    temperature: body.generationConfig?.temperature,
    maxOutputTokens: body.generationConfig?.maxOutputTokens,
  }),
  badKey: [400, 'API key not valid. Please pass a valid API key'],
  error,
  open: () => [],
  text: (text) => sse({ candidates: [candidate(text)] }),
  call: (name, args) => {
    const parts = [{ functionCall: { name, args }, thoughtSignature: 'c2lnbmVk' }];
    return [sse({ candidates: [{ index: 0, content: { role: 'model', parts } }] })];
  },
  fail: (status, text) => sse(error(status, text)),
  finish: ({ inputTokens: input, outputTokens: output }) => [
    sse({
      candidates: [{ ...candidate(''), finishReason: 'STOP' }],
      usageMetadata: { promptTokenCount: input, candidatesTokenCount: output, totalTokenCount: input + output },
    }),
  ],
};
