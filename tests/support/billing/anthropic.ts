import { sse } from '../providers/wire.js';
import type { Format, Outcome } from './format.js';

function event(type: string, fields: object = {}): string {
  return sse({ type, ...fields }, type);
}

function stopReasonOf({ isCut, call }: Outcome): string {
  if (isCut) return 'max_tokens';
  return call ? 'tool_use' : 'end_turn';
}

/** Unlike other providers, Anthropic leaves cached tokens out of `input_tokens`. */
function messageOf({ id, model, inputTokens, cachedTokens }: Outcome, outputTokens: number): object {
  const input = {
    input_tokens: inputTokens - cachedTokens,
    cache_read_input_tokens: cachedTokens,
    cache_creation_input_tokens: 0,
  };
  const usage = { ...input, output_tokens: outputTokens };
  return {
    id: `msg_${id}`,
    type: 'message',
    role: 'assistant',
    model,
    content: [],
    stop_reason: null,
    stop_sequence: null,
    usage,
  };
}

export const messages: Format<{ max_tokens?: number; thinking?: { budget_tokens?: number } }> = {
  route: /^\/anthropic\/v1\/messages$/,
  limitOf: (body) => body.max_tokens,
  faultOf({ max_tokens: limit, thinking }) {
    if (limit === undefined) return 'max_tokens: Field required';
    return limit <= (thinking?.budget_tokens ?? -1)
      ? '`max_tokens` must be greater than `thinking.budget_tokens`'
      : undefined;
  },
  whole(outcome) {
    const { id, words, call } = outcome;
    const content = [
      { type: 'text', text: words.join('') },
      ...(call ? [{ type: 'tool_use', id: `toolu_${id}`, ...call }] : []),
    ];
    return { ...messageOf(outcome, outcome.outputTokens), content, stop_reason: stopReasonOf(outcome) };
  },
  stream(outcome) {
    const { id, words, call, outputTokens } = outcome;
    const callFrames = call && [
      event('content_block_start', {
        index: 1,
        content_block: { type: 'tool_use', id: `toolu_${id}`, name: call.name, input: {} },
      }),
      event('content_block_delta', {
        index: 1,
        delta: { type: 'input_json_delta', partial_json: JSON.stringify(call.input) },
      }),
      event('content_block_stop', { index: 1 }),
    ];
    const delta = { stop_reason: stopReasonOf(outcome), stop_sequence: null };
    return {
      opening: [
        event('message_start', { message: messageOf(outcome, 1) }),
        event('content_block_start', { index: 0, content_block: { type: 'text', text: '' } }),
        event('ping'),
      ],
      words: words.map((text) => event('content_block_delta', { index: 0, delta: { type: 'text_delta', text } })),
      closing: [
        event('content_block_stop', { index: 0 }),
        ...(callFrames ?? []),
        event('message_delta', { delta, usage: { input_tokens: null, output_tokens: outputTokens } }),
        event('message_stop'),
      ],
    };
  },
};
