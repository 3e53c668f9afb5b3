import type { LanguageModelV3Message } from '@ai-sdk/provider';
import { reasoningOfMessage, textOfMessage } from '../requests/message-text.js';

/** This many characters in a row from the prompt count as a quote. */
const QUOTE_CHARS = 20;
/** A message that is shorter than a quote is redacted where it appears whole, if it is at least this long. */
const MIN_SHORT_MESSAGE_CHARS = 8;

/**
 * Replaces each quote of the prompt in a provider's error text with `[prompt]`. Some servers quote the request that
 * they refuse, and the service log that gets the error outlives a deleted conversation.
 */
export function redactPrompt(text: string, prompt: readonly LanguageModelV3Message[]): string {
  const promptTexts = [...prompt.map(textOfMessage), ...prompt.flatMap(reasoningOfMessage)];
  const isQuoted = markQuotedChars(text, promptTexts);

  let redacted = '';
  for (let at = 0; at < text.length; at++) {
    if (!isQuoted[at]) redacted += text.charAt(at);
    else if (!isQuoted[at - 1]) redacted += '[prompt]';
  }
  return redacted;
}

/** Returns a flag for each character of the text, which is true if the character is part of a quote. */
function markQuotedChars(text: string, promptTexts: string[]): boolean[] {
  const isQuoted = new Array<boolean>(text.length).fill(false);

  // A server may quote the prompt as it is, or with the escapes that it has in the request's JSON.
  const plainPrompt = promptTexts.join('\0');
  const escapedPrompt = JSON.stringify(plainPrompt).slice(1, -1);
  const quotes = findQuotes(text, `${plainPrompt}\0${escapedPrompt}`);
  for (let at = 0; at + QUOTE_CHARS <= text.length; at++) {
    if (quotes.has(text.slice(at, at + QUOTE_CHARS))) isQuoted.fill(true, at, at + QUOTE_CHARS);
  }

  const shortMessages = promptTexts.filter(({ length }) => length >= MIN_SHORT_MESSAGE_CHARS && length < QUOTE_CHARS);
  for (const message of shortMessages) {
    for (let at = text.indexOf(message); at >= 0; at = text.indexOf(message, at + 1)) {
      isQuoted.fill(true, at, at + message.length);
    }
  }
  return isQuoted;
}

/**
 * Finds the substrings of `QUOTE_CHARS` characters that are in both the text and the prompt.
 *
 * A prompt can be megabytes long, so it is scanned in blocks of half a quote. Every quote covers at least one whole
 * block, so only the surroundings of a block that occurs in the text need a closer look.
 */
function findQuotes(text: string, prompt: string): Set<string> {
  const blockChars = QUOTE_CHARS / 2;
  const possibleBlocks = substringsOf(text, blockChars);
  const possibleQuotes = substringsOf(text, QUOTE_CHARS);

  const quotes = new Set<string>();
  for (let blockStart = 0; blockStart < prompt.length; blockStart += blockChars) {
    if (!possibleBlocks.has(prompt.slice(blockStart, blockStart + blockChars))) continue;
    for (let start = Math.max(0, blockStart - blockChars + 1); start <= blockStart; start++) {
      const candidate = prompt.slice(start, start + QUOTE_CHARS);
      if (possibleQuotes.has(candidate)) quotes.add(candidate);
    }
  }
  return quotes;
}

function substringsOf(text: string, length: number): Set<string> {
  const substrings = new Set<string>();
  for (let at = 0; at + length <= text.length; at++) substrings.add(text.slice(at, at + length));
  return substrings;
}
