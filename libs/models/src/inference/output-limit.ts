import { MAX_REPLY_TOKENS } from '@wakeline/domain';
import type { Diagnosis } from '../errors/diagnose.js';

type Refusal = Pick<Diagnosis, 'problem' | 'providerMessage'>;

/** A number below this in a refusal is more likely the size of the prompt than the model's limit. */
const MIN_MODEL_LIMIT = 4096;
const MIN_LOWERED_LIMIT = 1024;

const ABOUT_THE_LIMIT =
  /max[_ ]?(output|completion|new)?[_ ]?tokens|maximum tokens|(output|completion) tokens|in the completion|tokens per minute/i;
/** The provider does not take the parameter at all, so a lower value would not help. */
const UNSUPPORTED_PARAMETER = /unsupported parameter/i;
/** A number of 4 to 7 digits that is not part of a word, such as a model's id. */
const TOKEN_COUNT = /(?<![\w-])\d{4,7}(?![\w-])/g;

/**
 * The `maxOutputTokens` to send to a model: the configured limit, or what is left of the budget if that is less. Hidden
 * reasoning can't be counted as it streams, so only this limit keeps it within the budget.
 */
export function outputLimitOf(tokensLeft: number, configuredLimit: number | undefined): number | undefined {
  return tokensLeft < (configuredLimit ?? MAX_REPLY_TOKENS) ? tokensLeft : configuredLimit;
}

/**
 * The limit to try next, if the provider has refused `limit` as more than the model can write. The next limit is the
 * model's own if the refusal names it, and otherwise half. Returns `undefined` if a lower limit would not help.
 */
export function lowerOutputLimit(limit: number | undefined, diagnosis: Refusal): number | undefined {
  if (!limit || !isRefusalOfLimit(diagnosis)) return undefined;

  const mentionedCounts = (diagnosis.providerMessage.match(TOKEN_COUNT) ?? []).map(Number);
  const possibleLimits = mentionedCounts.filter((tokens) => tokens >= MIN_MODEL_LIMIT && tokens < limit);
  const lowerLimit = possibleLimits.length > 0 ? Math.min(...possibleLimits) : Math.floor(limit / 2);
  return lowerLimit >= MIN_LOWERED_LIMIT ? lowerLimit : undefined;
}

function isRefusalOfLimit({ problem, providerMessage }: Refusal): boolean {
  if (problem !== 'refused' && problem !== 'prompt-too-long') return false;
  return ABOUT_THE_LIMIT.test(providerMessage) && !UNSUPPORTED_PARAMETER.test(providerMessage);
}
