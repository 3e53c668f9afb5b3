// What the clients of the proxies ask for, and how the provider answers.
import { setTimeout as sleep } from 'node:timers/promises';
import type { ScriptedAnswer } from '../../support/billing/provider.js';
import type { Random } from '../../support/random.js';

const TEXT_TOKENS = 12;
/** A reply takes about as long as a client thinks, so that a fault often meets an open call. */
const TOKEN_GAP_MS = 100;
const BREAK_CHANCE = 0.05;
const NO_LIMIT_CHANCE = 0.1;
const MIN_LIMIT = 100;
const MAX_LIMIT = 600;

interface ModelRequest {
  path: string;
  body: object;
}

type Format = (content: string, stream: boolean, limit: number | undefined) => ModelRequest;

const FORMATS: Format[] = [
  (content, stream, limit) => ({
    path: 'openai/v1/chat/completions',
    body: { model: 'gpt-4o', messages: [{ role: 'user', content }], stream, max_tokens: limit },
  }),
  (content, stream, limit = MAX_LIMIT) => ({
    path: 'anthropic/v1/messages',
    body: { model: 'claude-haiku-4-5', messages: [{ role: 'user', content }], stream, max_tokens: limit },
  }),
  (text, stream, maxOutputTokens) => ({
    path: `gemini/v1beta/models/gemini-2.5-flash:${stream ? 'streamGenerateContent?alt=sse' : 'generateContent'}`,
    body: { contents: [{ role: 'user', parts: [{ text }] }], generationConfig: { maxOutputTokens } },
  }),
];

export function drawRequest(prompt: string, random: Random): ModelRequest {
  const limit = random.chance(NO_LIMIT_CHANCE) ? undefined : random.between(MIN_LIMIT, MAX_LIMIT);
  return random.pick(FORMATS)(prompt, random.chance(0.5), limit);
}

/**
 * A reply often uses all of its limit, so that a bill comes close to its cap. Most of its tokens are reasoning, which is
 * billed and not sent, and so adds no load.
 */
export function drawAnswer(limit: number | undefined, random: Random): ScriptedAnswer {
  const outputTokens = Math.min(limit ?? Infinity, random.between(MIN_LIMIT, 2 * MAX_LIMIT));
  return {
    tokens: TEXT_TOKENS,
    reasoningTokens: Math.max(0, outputTokens - TEXT_TOKENS),
    tokenMs: TOKEN_GAP_MS,
    endAfter: sleep(TEXT_TOKENS * TOKEN_GAP_MS),
    ...(random.chance(BREAK_CHANCE) ? { breaks: true } : {}),
  };
}
