import type { LanguageModelV3Message, LanguageModelV3Prompt } from '@ai-sdk/provider';
import { estimateTokens, placeOf, readImage, type Message } from '@wakeline/domain';

const IMAGE_TOKENS = 1500;
/** What a message costs besides its content. */
export const MESSAGE_TOKENS = 4;

export interface Prompt {
  prompt: LanguageModelV3Prompt;
  tokens: number;
  /** How many of the conversation's first messages it leaves out. */
  trimmed: number;
}

export function tokensOf({ text, images = [], files = [] }: Message): number {
  const filed = files.reduce((sum, { path, content }) => sum + estimateTokens(path) + estimateTokens(content), 0);
  return MESSAGE_TOKENS + estimateTokens(text) + filed + IMAGE_TOKENS * images.length;
}

function forModel({ role, text, images = [], files = [] }: Message): LanguageModelV3Message | undefined {
  // Providers refuse an empty part.
  const said = /\S/.test(text) ? [{ type: 'text', text } as const] : [];
  if (role !== 'user') return role === 'model' && said.length > 0 ? { role: 'assistant', content: said } : undefined;
  const content = [
    ...files.map(
      ({ path, content }) =>
        ({ type: 'text', text: `<file path=${JSON.stringify(path)}>\n${content}\n</file>` }) as const,
    ),
    ...images.flatMap((image) => readImage(image) ?? []).map((image) => ({ type: 'file', ...image }) as const),
    ...said,
  ];
  return content.length > 0 ? { role, content } : undefined;
}

/** The turn's own message, whatever its size, and as much of what came before it as fits. */
export function promptFor(history: readonly Message[], turn: number, contextTokens: number): Prompt {
  const lastReplies = new Map(history.filter(({ role }) => role === 'model').map((reply) => [placeOf(reply), reply]));
  // What the provider refused once, it would refuse in every later turn.
  const refused = new Set(history.filter(({ reason }) => reason === 'MESSAGE_PROCESSING_FAILED').map(placeOf));
  const counts = (place: number): boolean => place < turn && (lastReplies.has(place) || !refused.has(place));
  const newestFirst = history
    .filter((message) => message.index === turn || counts(placeOf(message)))
    .filter((message) => message.role !== 'model' || lastReplies.get(placeOf(message)) === message)
    .sort((a, b) => placeOf(b) - placeOf(a) || b.index - a.index);
  const system = newestFirst[0]?.system?.trim() ? newestFirst[0].system : undefined;
  const taken: LanguageModelV3Message[] = [];
  let tokens = estimateTokens(system ?? '');
  let kept = { count: 0, tokens, from: turn };
  let whole = history[0]?.index === 0;
  for (const message of newestFirst) {
    const converted = forModel(message);
    if (!converted) continue;
    tokens += tokensOf(message);
    if (taken.length > 0 && tokens > contextTokens) {
      whole = false;
      break;
    }
    taken.push(converted);
    // Some providers refuse a prompt that begins with the model.
    if (message.role === 'user') kept = { count: taken.length, tokens, from: message.index };
  }
  const prompt = [
    ...(system ? [{ role: 'system', content: system } as const] : []),
    ...taken.slice(0, kept.count).reverse(),
  ];
  return { prompt, tokens: kept.tokens, trimmed: whole ? 0 : kept.from };
}
