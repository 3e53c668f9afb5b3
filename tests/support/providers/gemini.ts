import { sign, verify } from './signatures.js';
import { hasCall, message, sse, type Wire } from './wire.js';

interface Part {
  text?: string;
  inlineData?: { mimeType: string; data: string };
  functionCall?: object;
  functionResponse?: object;
  thoughtSignature?: string;
}

interface Body {
  model: string;
  systemInstruction?: { parts: { text: string }[] };
  contents: { role: string; parts: Part[] }[];
  generationConfig?: {
    temperature?: number;
    maxOutputTokens?: number;
    thinkingConfig?: { thinkingLevel?: string; thinkingBudget?: number };
    responseMimeType?: string;
    responseSchema?: object;
    responseJsonSchema?: object;
  };
}

const FINISH_REASONS = { length: 'MAX_TOKENS', 'content-filter': 'SAFETY' };
const STATUSES: Record<number, string> = {
  400: 'INVALID_ARGUMENT',
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  429: 'RESOURCE_EXHAUSTED',
  503: 'UNAVAILABLE',
};

const candidate = (part: object): object => ({ index: 0, content: { role: 'model', parts: [part] } });
const error = (code: number, text: string, details?: object[]): object => ({
  error: { code, message: text, status: STATUSES[code] ?? 'INTERNAL', details },
});

/**
 * Gemini 3 requires its signature on the first call of each step of the current turn, in both its own API and Chat
 * Completions. `isRequired` says whether this is such a call.
 */
export function* geminiSignatureFaults(
  model: string,
  signature: string | undefined,
  isRequired: boolean,
): Generator<string> {
  if (signature === 'skip_thought_signature_validator') return;
  if (signature && !verify(signature, model)) yield 'Corrupted thought signature';
  if (!signature && isRequired && /gemini-[3-9]/.test(model)) {
    yield 'Function call is missing a thought_signature in functionCall parts';
  }
}

function* faults({ model, contents, generationConfig: { thinkingConfig } = {} }: Body): Generator<string> {
  const countParts = (at: number, key: keyof Part): number =>
    contents[at]?.parts.filter((part) => part[key]).length ?? 0;
  const lastUserIndex = contents.findLastIndex(
    ({ role }, at) => role === 'user' && countParts(at, 'functionResponse') === 0,
  );
  for (const [at, { parts }] of contents.entries()) {
    if (parts.length === 0) yield `contents[${at}].parts: contents.parts must not be empty`;
    if (parts.some(({ text }) => text === '')) yield 'Unable to submit request because it must have a text parameter';
    if (countParts(at, 'functionCall') !== countParts(at + 1, 'functionResponse')) {
      yield 'Please ensure that the number of function response parts is equal to the number of function call parts';
    }
    const firstCall = parts.find(({ functionCall }) => functionCall);
    for (const part of parts) {
      yield* geminiSignatureFaults(model, part.thoughtSignature, at > lastUserIndex && part === firstCall);
    }
  }

  const { thinkingLevel: level, thinkingBudget: budget } = thinkingConfig ?? {};
  if (thinkingConfig && /gemma|gemini-2\.0/.test(model)) yield 'Thinking is not enabled for this model';
  if (level && /gemini-2/.test(model)) yield 'Thinking level is not supported for this model';
  if (level && budget !== undefined) yield 'You can only set only one of thinking budget and thinking level';
  if (level === 'minimal' && /pro/.test(model)) yield 'Thinking level MINIMAL is not supported for this model';
  if (budget === 0 && /pro/.test(model)) yield 'Budget 0 is invalid. This model only works in thinking mode';
  if (budget && budget > (/pro/.test(model) ? 32_768 : 24_576)) yield `The thinking budget ${budget} is invalid`;
}

/** Google's Gemini API, as the mock provider serves it. */
export const gemini: Wire<Body> = {
  base: '/v1beta',
  route: /^\/v1beta\/models\/([^/]+):streamGenerateContent\?alt=sse$/,
  contentType: 'text/event-stream',
  env: (url, key) => ({ WAKELINE_GEMINI_URL: url, GEMINI_API_KEY: key }),
  keyOf: (headers) => headers['x-goog-api-key'] as string | undefined,
  read: ({ model, generationConfig: config = {}, ...body }) => ({
    model,
    messages: [
      ...(body.systemInstruction ? [message('system', body.systemInstruction.parts)] : []),
      ...body.contents.map(({ role, parts }) => message(role, parts)),
    ],
    images: body.contents
      .flatMap(({ parts }) => parts)
      .flatMap(({ inlineData }) => (inlineData ? [{ mediaType: inlineData.mimeType, data: inlineData.data }] : [])),
    temperature: config.temperature,
    maxOutputTokens: config.maxOutputTokens,
    thoughts: body.contents
      .flatMap(({ parts }) => parts)
      .flatMap(({ thoughtSignature }) => verify(thoughtSignature, model)?.thought || []),
    effort: config.thinkingConfig?.thinkingLevel ?? config.thinkingConfig?.thinkingBudget,
    responseFormat: config.responseMimeType
      ? { type: 'json', schema: config.responseJsonSchema ?? config.responseSchema }
      : undefined,
  }),
  faults,
  badKey: [400, 'API key not valid. Please pass a valid API key'],
  noCredit: [400, 'Gemini API free tier is not available in your country. Please enable billing on your project'],
  error,
  rateLimited: (seconds) =>
    error(429, 'You exceeded your current quota, please check your plan and billing details', [
      { '@type': 'type.googleapis.com/google.rpc.QuotaFailure', violations: [{ quotaId: 'RequestsPerMinute' }] },
      { '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: `${seconds}s` },
    ]),
  open: () => [],
  ping: ': ping\n\n',
  start: () => [],
  // Thoughts are hidden, and a tool call is sent whole or not at all.
  delta: ({ type }, text) => (type === 'text' ? [sse({ candidates: [candidate({ text })] })] : []),
  stop({ type, name, content, cut, callsBefore, afterThinking = '' }, { model }) {
    if (type !== 'call' || cut) return [];
    const thoughtSignature = callsBefore === 0 ? sign(afterThinking, model) : undefined;
    const functionCall = { name, args: JSON.parse(content) as object };
    return [sse({ candidates: [candidate({ functionCall, thoughtSignature })] })];
  },
  fail: (status, text) => sse(error(status, text)),
  finish({ inputTokens: input, outputTokens: output, reason }, { model }, blocks) {
    const thought = hasCall(blocks) ? undefined : blocks.at(-1)?.afterThinking;
    const last = candidate({ text: '', thoughtSignature: thought && sign(thought, model) });
    return [
      sse({
        candidates: [{ ...last, finishReason: reason ? FINISH_REASONS[reason] : 'STOP' }],
        usageMetadata: { promptTokenCount: input, candidatesTokenCount: output, totalTokenCount: input + output },
      }),
    ];
  },
};
