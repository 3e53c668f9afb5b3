import type { LanguageModelV3Prompt } from '@ai-sdk/provider';
import { estimateTokens, readingOrderOf, type Message } from '@wakeline/domain';
import type { ModelIdentity } from '@wakeline/models';
import { toAssistantMessages } from './assistant-message.js';
import { pairToolCalls } from './pair-tool-calls.js';
import { selectMessages } from './select-messages.js';
import { ToolResults } from './tool-results.js';
import { toUserMessage } from './user-message.js';

export interface PromptOptions {
  /** The system instruction of the conversation's persona. */
  persona?: string | undefined;
  /** The model that gets the prompt. Only that model's own earlier reasoning is sent back. */
  targetModel?: ModelIdentity;
}

export interface BuiltPrompt {
  prompt: LanguageModelV3Prompt;
  /** The prompt's estimated size, not counting the reasoning that is sent back. */
  tokens: number;
  /** How many of the conversation's first messages are left out. */
  trimmed: number;
}

/**
 * Builds the prompt for a turn from a conversation's stored messages. `turn` is the index of the user's message that
 * opened the turn.
 *
 * The turn's own message and tool calls are always sent, whatever their size. The rest of `contextTokens` goes to
 * earlier messages, newest first, and any room after that goes to earlier reasoning.
 */
export function buildPrompt(
  storedHistory: readonly Message[],
  turn: number,
  contextTokens: number,
  { persona = '', targetModel }: PromptOptions = {},
): BuiltPrompt {
  const history = pairToolCalls(storedHistory);
  const messages = selectMessages(history, turn);
  // `readingOrderOf` gives the turn that a message belongs to.
  const turnMessages = messages.filter((message) => readingOrderOf(message) === turn);
  const earlierMessages = messages.slice(0, messages.length - turnMessages.length);
  const results = new ToolResults(history);
  results.addResultsForUnfinishedCalls(messages);

  const system = [persona, turnMessages[0]?.system ?? ''].filter((part) => part.trim()).join('\n\n');
  let tokens = estimateTokens(system);
  for (const message of turnMessages) tokens += results.tokensWithResultsOf(message);
  // A long turn loses its oldest tool results first. The last message's results stay, as the model has yet to see them.
  tokens -= results.omitOldest(turnMessages.slice(0, -1), tokens - contextTokens);

  const earlier = fitEarlierMessages(earlierMessages, results, contextTokens - tokens);
  tokens += earlier.tokens;
  const hasWholeConversation = history[0]?.index === 0 && !earlier.hasOverflowed;
  const trimmed = hasWholeConversation ? 0 : (earlier.messages[0]?.index ?? turn);

  const sentMessages = [...earlier.messages, ...turnMessages];
  const messagesWithReasoning = fitReasoning(sentMessages, turn, contextTokens - tokens);
  const usedCallIds = new Set<string>();
  const prompt: LanguageModelV3Prompt = sentMessages.flatMap((message) => {
    if (message.role !== 'model') return toUserMessage(message) ?? [];
    const shouldSendReasoning = messagesWithReasoning.has(message);
    return toAssistantMessages(message, results.resultsOf(message), { targetModel, shouldSendReasoning, usedCallIds });
  });
  if (system) prompt.unshift({ role: 'system', content: system });

  return { prompt, tokens, trimmed };
}

/**
 * Takes the newest messages that fit into `availableTokens`. `hasOverflowed` is true if an older message did not fit.
 */
function fitEarlierMessages(
  messages: readonly Message[],
  results: ToolResults,
  availableTokens: number,
): { messages: Message[]; tokens: number; hasOverflowed: boolean } {
  let start = messages.length;
  let tokensFromStart = 0;
  let countedTokens = 0;

  for (let at = messages.length - 1; at >= 0; at--) {
    const message = messages[at] as Message;
    if (isBlank(message)) continue;
    countedTokens += results.tokensWithResultsOf(message);
    if (countedTokens > availableTokens) {
      return { messages: messages.slice(start), tokens: tokensFromStart, hasOverflowed: true };
    }

    // Some providers refuse a prompt that begins with the model's message.
    if (message.role !== 'model') {
      start = at;
      tokensFromStart = countedTokens;
    }
  }
  return { messages: messages.slice(start), tokens: tokensFromStart, hasOverflowed: false };
}

/**
 * Chooses the messages whose reasoning is sent back. Providers require the reasoning of the current turn, so that is
 * always sent. The reasoning of earlier turns never pushes out a message: it gets what room is left, newest first.
 */
function fitReasoning(messages: readonly Message[], turn: number, availableTokens: number): Set<Message> {
  const chosen = new Set<Message>();
  let tokensLeft = availableTokens;
  for (const message of messages.toReversed()) {
    tokensLeft -= estimateTokens(message.providerData ?? '');
    if (tokensLeft < 0 && readingOrderOf(message) !== turn) break;
    chosen.add(message);
  }
  return chosen;
}

function isBlank(message: Message): boolean {
  if (message.role === 'model') return !message.calls && !message.text.trim();
  return toUserMessage(message) === undefined;
}
