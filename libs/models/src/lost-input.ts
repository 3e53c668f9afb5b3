import type { LanguageModelV3Prompt } from '@ai-sdk/provider';
import { textOf } from './prompt-text.js';

/** Prose has 4 or 5 characters in a token, and code has fewer. No ordinary text has more than this. */
const MAX_CHARS_PER_TOKEN = 7;
/** No server's context is smaller, so a shorter prompt was not cut. */
const MIN_CONTEXT_TOKENS = 2048;

/**
 * A local server may cut a prompt to its context without a word, as Ollama does at 4,096 tokens by default. The only
 * sign is a count of input tokens that the prompt can't have. This gives a warning if there is that sign.
 */
export function lostInputWarning(prompt: LanguageModelV3Prompt, inputTokens: number | undefined): string | undefined {
  // A run of one character, such as an indentation or a ruled line, is only a token or two.
  const lengths = prompt.map((message) => textOf(message).replace(/(.)\1{2,255}/gs, '$1').length);
  const fewest = Math.floor(lengths.reduce((sum, length) => sum + length, 0) / MAX_CHARS_PER_TOKEN);
  if (!inputTokens || inputTokens >= fewest || fewest < MIN_CONTEXT_TOKENS) return undefined;
  return (
    `The server read only ${inputTokens} tokens of a prompt that has at least ${fewest}, so the model missed some of it. ` +
    "Raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower contextTokens"
  );
}
