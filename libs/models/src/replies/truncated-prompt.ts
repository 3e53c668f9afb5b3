import type { LanguageModelV3Prompt } from '@ai-sdk/provider';
import { textOfMessage } from '../requests/message-text.js';

/** Prose has 4 or 5 characters in a token, and code has fewer. No ordinary text has more than this. */
const MAX_CHARS_PER_TOKEN = 7;
/** No server's context is smaller than this, so a shorter prompt was not truncated. */
const MIN_CONTEXT_TOKENS = 2048;
/** A run of one character, such as an indentation or a ruled line, is only a token or two. */
const REPEATED_CHARACTER = /(.)\1{2,255}/gs;

/**
 * Returns a warning for the user if a model server seems to have read only part of the prompt.
 *
 * A local server may silently truncate a prompt to its context, as Ollama does at 4,096 tokens by default. The only
 * sign is that the server reports fewer input tokens than the prompt can have.
 */
export function truncatedPromptWarningOf(
  prompt: LanguageModelV3Prompt,
  inputTokens: number | undefined,
): string | undefined {
  const texts = prompt.map((message) => textOfMessage(message).replace(REPEATED_CHARACTER, '$1'));
  const chars = texts.reduce((sum, text) => sum + text.length, 0);
  const minTokens = Math.floor(chars / MAX_CHARS_PER_TOKEN);
  if (!inputTokens || inputTokens >= minTokens || minTokens < MIN_CONTEXT_TOKENS) return undefined;

  return (
    `The server read only ${inputTokens} tokens of a prompt that has at least ${minTokens}, so the model missed some of it. ` +
    "Raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower contextTokens"
  );
}
