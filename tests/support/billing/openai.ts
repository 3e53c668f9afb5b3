import { sse } from '../providers/wire.js';
import type { Format, Outcome } from './format.js';

interface ChatBody {
  max_tokens?: number;
  max_completion_tokens?: number;
  stream?: boolean;
  stream_options?: { include_usage?: boolean };
}

const MAX_OUTPUT_OF_GPT_4O = 16_384;

function chatUsageOf({ inputTokens, cachedTokens, outputTokens, reasoningTokens }: Outcome): object {
  return {
    prompt_tokens: inputTokens,
    completion_tokens: outputTokens,
    total_tokens: inputTokens + outputTokens,
    prompt_tokens_details: { cached_tokens: cachedTokens },
    completion_tokens_details: { reasoning_tokens: reasoningTokens },
  };
}

function toolCallsOf({ id, call }: Outcome): object[] | undefined {
  const asked = call && { name: call.name, arguments: JSON.stringify(call.input) };
  return asked && [{ index: 0, id: `call_${id}`, type: 'function', function: asked }];
}

function finishReasonOf({ isCut, call }: Outcome): string {
  if (isCut) return 'length';
  return call ? 'tool_calls' : 'stop';
}

export const chat: Format<ChatBody> = {
  route: /^\/openai\/v1\/chat\/completions$/,
  limitOf: (body) => body.max_completion_tokens ?? body.max_tokens,
  faultOf(body, model) {
    const limit = this.limitOf(body) ?? 1;
    if (body.max_tokens && body.max_completion_tokens) {
      return "Setting both 'max_tokens' and 'max_completion_tokens' is not supported";
    }
    if (body.max_tokens && /^(gpt-5|o\d)/.test(model)) {
      return "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'";
    }
    if (body.stream_options && !body.stream) {
      return "The 'stream_options' parameter is only allowed when 'stream' is enabled";
    }
    if (limit < 1) return "Invalid 'max_tokens': integer below minimum value";
    const isTooLarge = model.startsWith('gpt-4o') && limit > MAX_OUTPUT_OF_GPT_4O;
    return isTooLarge
      ? `max_tokens is too large: ${limit}. This model supports at most ${MAX_OUTPUT_OF_GPT_4O} completion tokens`
      : undefined;
  },
  whole(outcome) {
    const { id, model, words } = outcome;
    const message = { role: 'assistant', content: words.join('') || null, tool_calls: toolCallsOf(outcome) };
    const choices = [{ index: 0, message, finish_reason: finishReasonOf(outcome) }];
    return { id: `chatcmpl-${id}`, object: 'chat.completion', created: 1, model, choices, usage: chatUsageOf(outcome) };
  },
  stream(outcome, body) {
    const { id, model, words, call } = outcome;
    const hasUsage = body.stream_options?.include_usage;
    const head = { id: `chatcmpl-${id}`, object: 'chat.completion.chunk', created: 1, model };
    const chunk = (delta: object, reason: string | null = null): string =>
      sse({ ...head, choices: [{ index: 0, delta, finish_reason: reason }], usage: hasUsage ? null : undefined });
    return {
      opening: [chunk({ role: 'assistant', content: '' })],
      words: words.map((content) => chunk({ content })),
      closing: [
        ...(call ? [chunk({ tool_calls: toolCallsOf(outcome) })] : []),
        chunk({}, finishReasonOf(outcome)),
        ...(hasUsage ? [sse({ ...head, choices: [], usage: chatUsageOf(outcome) })] : []),
        'data: [DONE]\n\n',
      ],
    };
  },
};

function textPartOf(text: string): object {
  return { type: 'output_text', text, annotations: [] };
}

function itemsOf({ id, words, call }: Outcome): { message: object | undefined; call: object | undefined } {
  const content = [textPartOf(words.join(''))];
  const message = { type: 'message', id: `msg_${id}`, role: 'assistant', status: 'completed', content };
  const named = call && { name: call.name, arguments: JSON.stringify(call.input) };
  return {
    message: words.length > 0 ? message : undefined,
    call: named && { type: 'function_call', id: `fc_${id}`, call_id: `call_${id}`, status: 'completed', ...named },
  };
}

export const responses: Format<{ max_output_tokens?: number }> = {
  route: /^\/openai\/v1\/responses$/,
  limitOf: (body) => body.max_output_tokens,
  faultOf: ({ max_output_tokens: limit = 16 }) =>
    limit < 16
      ? `Invalid 'max_output_tokens': integer below minimum value. Expected >= 16, but got ${limit}`
      : undefined,
  whole(outcome) {
    const { id, model, isCut, inputTokens, cachedTokens, outputTokens, reasoningTokens } = outcome;
    return {
      id: `resp_${id}`,
      object: 'response',
      created_at: 1,
      model,
      status: isCut ? 'incomplete' : 'completed',
      error: null,
      incomplete_details: isCut ? { reason: 'max_output_tokens' } : null,
      output: Object.values(itemsOf(outcome)).filter(Boolean),
      parallel_tool_calls: true,
      tool_choice: 'auto',
      tools: [],
      usage: {
        input_tokens: inputTokens,
        input_tokens_details: { cached_tokens: cachedTokens, cache_write_tokens: 0 },
        output_tokens: outputTokens,
        output_tokens_details: { reasoning_tokens: reasoningTokens },
        total_tokens: inputTokens + outputTokens,
      },
    };
  },
  stream(outcome, body) {
    let sequence = 0;
    const event = (type: string, fields: object): string => sse({ type, sequence_number: sequence++, ...fields }, type);
    const response = this.whole(outcome, body);
    const { message, call } = itemsOf(outcome);
    const place = { item_id: `msg_${outcome.id}`, output_index: 0, content_index: 0 };

    const opening = [
      event('response.created', { response: { ...response, status: 'in_progress', output: [], usage: null } }),
    ];
    if (message) {
      opening.push(event('response.output_item.added', { output_index: 0, item: { ...message, content: [] } }));
      opening.push(event('response.content_part.added', { ...place, part: textPartOf('') }));
    }
    const words = outcome.words.map((delta) => event('response.output_text.delta', { ...place, delta, logprobs: [] }));
    const closing = message ? [event('response.output_item.done', { output_index: 0, item: message })] : [];
    if (call) {
      const index = { output_index: message ? 1 : 0 };
      closing.push(event('response.output_item.added', { ...index, item: { ...call, arguments: '' } }));
      const delta = JSON.stringify(outcome.call?.input);
      closing.push(event('response.function_call_arguments.delta', { ...index, item_id: `fc_${outcome.id}`, delta }));
      closing.push(event('response.output_item.done', { ...index, item: call }));
    }
    closing.push(event(outcome.isCut ? 'response.incomplete' : 'response.completed', { response }));
    return { opening, words, closing };
  },
};

const EMBEDDING = [0.5, 0.25];
const EMBEDDING_BASE64 = Buffer.from(new Float32Array(EMBEDDING).buffer).toString('base64');

export const embeddings: Format<{ encoding_format?: string }> = {
  route: /^\/openai\/v1\/embeddings$/,
  limitOf: () => 0,
  faultOf: (body) => ('max_tokens' in body || 'stream' in body ? 'Unrecognized request argument supplied' : undefined),
  whole: ({ model, inputTokens }, { encoding_format: encoding }) => ({
    object: 'list',
    model,
    data: [{ object: 'embedding', index: 0, embedding: encoding === 'base64' ? EMBEDDING_BASE64 : EMBEDDING }],
    usage: { prompt_tokens: inputTokens, total_tokens: inputTokens },
  }),
  stream: () => ({ opening: [], words: [], closing: [] }),
};
