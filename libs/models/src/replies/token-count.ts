const MAX_PLAUSIBLE_TOKENS = 1e9;

/** Rounds a count of tokens that a provider reported. Returns `undefined` for a count that no model call can have. */
export function validTokenCountOf(tokens: number | undefined): number | undefined {
  const isPlausible = tokens !== undefined && tokens >= 0 && tokens <= MAX_PLAUSIBLE_TOKENS;
  return isPlausible ? Math.round(tokens) : undefined;
}
