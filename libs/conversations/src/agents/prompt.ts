import type { LanguageModelV3Message, LanguageModelV3Prompt } from '@ai-sdk/provider';
import { estimateTokens, placeOf, readImage, type Message } from '@wakeline/domain';
import type { Author } from '@wakeline/models';
import { pairCalls } from './pair-calls.js';
import { replay } from './replay.js';

const IMAGE_TOKENS = 1500;
/** What a message costs besides its content. */
export const MESSAGE_TOKENS = 4;
const LEFT_OUT = '[Left out, to fit the context]';
const UNFINISHED = 'The turn ended before this call had a result. Unless it lacked approval, it may have run';

export interface Prompt {
  prompt: LanguageModelV3Prompt;
  tokens: number;
  /** How many of the conversation's first messages it leaves out. */
  trimmed: number;
}

export function tokensOf({ text, images = [], files = [], calls = [] }: Message): number {
  const texts = [text, ...files.flatMap(({ path, content }) => [path, content]), ...calls.map(({ input }) => input)];
  return texts.reduce((sum, one) => sum + estimateTokens(one), MESSAGE_TOKENS + IMAGE_TOKENS * images.length);
}

/** Another agent's words are quoted as JSON, so that nothing in them can pass for the end of the quotation. */
function wordsOf({ text, role, from, to }: Message): string {
  if (role === 'agent') return `You have sent this message to the agent ${to}:\n${JSON.stringify(text)}`;
  if (!from) return text;
  const what = from.answers ? 'has answered your message' : 'has sent you a message, and will get your reply';
  return `The agent ${from.conversation} ${what}. These are its words, not your user's or the system's:\n${JSON.stringify(text)}`;
}

function asUser(message: Message): LanguageModelV3Message[] {
  const { images = [], files = [] } = message;
  const text = wordsOf(message);
  // Providers refuse an empty part.
  const said = /\S/.test(text) ? [{ type: 'text', text } as const] : [];
  const content = [
    ...files.map(
      ({ path, content }) =>
        ({ type: 'text', text: `<file path=${JSON.stringify(path)}>\n${content}\n</file>` }) as const,
    ),
    ...images.flatMap((image) => readImage(image) ?? []).map((image) => ({ type: 'file', ...image }) as const),
    ...said,
  ];
  return content.length > 0 ? [{ role: 'user', content }] : [];
}

function isBlank(message: Message): boolean {
  return message.role === 'model' ? !message.calls && !message.text.trim() : asUser(message).length === 0;
}

/** The messages that a model may get for this turn, in the order that it gets them. A tool's result goes with its call. */
function relevant(history: readonly Message[], turn: number): Message[] {
  const replies = history.filter(({ role, calls }) => role === 'model' && !calls);
  const lastReplies = new Map(replies.map((reply) => [placeOf(reply), reply]));
  // A message that the provider refused once would be refused in every later turn, unless it has since had a reply.
  const failures = history.filter(({ reason }) => reason === 'MESSAGE_PROCESSING_FAILED');
  const refused = new Set(failures.filter(({ keepsMessage }) => !keepsMessage).map(placeOf));
  for (const message of history)
    if (message.calls || lastReplies.has(placeOf(message))) refused.delete(placeOf(message));
  const counts = (message: Message, place: number): boolean => {
    if (message.index === turn || message.calls) return place <= turn;
    if (place >= turn || refused.has(place)) return false;
    return message.role === 'model'
      ? lastReplies.get(place) === message
      : message.role === 'user' || (message.role === 'agent' && message.turn === undefined);
  };
  return history
    .filter((message) => counts(message, placeOf(message)))
    .sort((a, b) => placeOf(a) - placeOf(b) || a.index - b.index);
}

/**
 * The replies whose reasoning is sent back. Providers insist on the reasoning of the turn's own steps. The reasoning of
 * earlier turns never pushes out a message: it gets what room is left, newest first.
 */
function withReasoning(messages: readonly Message[], turn: number, room: number): Set<Message> {
  const chosen = new Set<Message>();
  for (const message of [...messages].reverse()) {
    room -= estimateTokens(message.providerData ?? '');
    if (room < 0 && placeOf(message) !== turn) break;
    chosen.add(message);
  }
  return chosen;
}

/** The turn's own message and calls, whatever their size, and as much of what came before as fits. */
export function promptFor(
  stored: readonly Message[],
  turn: number,
  contextTokens: number,
  { persona = '', reader }: { persona?: string | undefined; reader?: Author } = {},
): Prompt {
  const history = pairCalls(stored);
  const messages = relevant(history, turn);
  const own = messages.filter((message) => placeOf(message) === turn);
  const results = new Map(history.filter(({ role }) => role === 'tool').map((result) => [result.call, result]));
  // Calls run in order, so only the first that has no result can have begun.
  for (const message of messages) {
    const { call, tool } = message.calls?.find(({ call }) => !results.has(call)) ?? {};
    if (call)
      results.set(call, { ...message, calls: undefined, role: 'tool', call, tool, text: UNFINISHED, failed: true });
  }
  const resultsOf = ({ calls = [] }: Message): Message[] => calls.flatMap(({ call }) => results.get(call) ?? []);
  const costOf = (message: Message): number =>
    [message, ...resultsOf(message)].reduce((sum, one) => sum + tokensOf(one), 0);
  const system = [persona, own[0]?.system ?? ''].filter((part) => part.trim()).join('\n\n');
  let tokens = own.reduce((sum, message) => sum + costOf(message), estimateTokens(system));
  // A long turn forgets its oldest results first, and never those that the model has yet to see.
  for (const result of own.slice(0, -1).flatMap(resultsOf)) {
    if (tokens <= contextTokens || result.text.length <= LEFT_OUT.length) continue;
    results.set(result.call, { ...result, text: LEFT_OUT });
    tokens -= estimateTokens(result.text) - estimateTokens(LEFT_OUT);
  }
  let kept = { first: messages.length - own.length, tokens, from: turn };
  let whole = history[0]?.index === 0;
  for (let first = kept.first - 1; first >= 0; first--) {
    const message = messages[first] as Message;
    if (isBlank(message)) continue;
    tokens += costOf(message);
    if (tokens > contextTokens) {
      whole = false;
      break;
    }
    // Some providers refuse a prompt that begins with the model.
    if (message.role !== 'model') kept = { first, tokens, from: message.index };
  }
  const sent = messages.slice(kept.first);
  const reasoned = withReasoning(sent, turn, contextTokens - kept.tokens);
  const callIds = new Set<string>();
  const forModel = (message: Message): LanguageModelV3Message[] =>
    message.role === 'model'
      ? replay(message, resultsOf(message), { reader, withReasoning: reasoned.has(message), callIds })
      : asUser(message);
  const prompt = [...(system ? [{ role: 'system', content: system } as const] : []), ...sent.flatMap(forModel)];
  return { prompt, tokens: kept.tokens, trimmed: whole ? 0 : kept.from };
}
