// What a model charges, what a call has used, and the arithmetic that turns the two into a cost.
import { z } from 'zod';
import { intBetween, type Amount } from '../../core/index.js';

/** @limit money Each count of tokens in one call. */
export const MAX_CALL_TOKENS = 100_000_000;

const UNITS_PER_RATE = 1_000_000n;

const Rate = z.int().min(0);

/**
 * Each rate is in billionths of a dollar for a million units. A rate that is left out is that of `input` or `output`.
 */
export const Rates = z.object({
  input: Rate,
  cachedInput: Rate.optional(),
  cacheWrite: Rate.optional(),
  cacheWrite1h: Rate.optional(),
  audioInput: Rate.optional(),
  output: Rate,
  audioOutput: Rate.optional(),
  imageOutput: Rate.optional(),
  webSearch: Rate.optional(),
});
export type Rates = z.infer<typeof Rates>;

/** The price of one model, as a call records it. */
export const Tariff = z.object({
  price: z.string().optional().describe('The price that an admin has set. It is left out for a bundled price'),
  rates: Rates,
  tiers: z
    .array(z.object({ aboveInputTokens: z.int(), rates: Rates }))
    .max(8)
    .optional()
    .describe('Other rates for the whole of a call that has a long prompt, in rising order'),
  serviceTierFactor: z
    .number()
    .min(1)
    .optional()
    .describe('How many times the ordinary rates these are, for a dearer service tier'),
  contextTokens: z.int().min(1).optional().describe("The size of the model's context"),
});
export type Tariff = z.infer<typeof Tariff>;

export const TokenCount = intBetween(0, MAX_CALL_TOKENS);

/** What a call has used. `inputTokens` and `outputTokens` are totals, which include the counts that follow them. */
export const Usage = z.object({
  inputTokens: TokenCount,
  cachedTokens: TokenCount.optional(),
  cacheWriteTokens: TokenCount.optional(),
  cacheWrite1hTokens: TokenCount.optional().describe('The part of `cacheWriteTokens` that is cached for an hour'),
  audioInputTokens: TokenCount.optional(),
  outputTokens: TokenCount,
  reasoningTokens: TokenCount.optional(),
  audioOutputTokens: TokenCount.optional(),
  imageOutputTokens: TokenCount.optional(),
  webSearches: intBetween(0, 10_000).optional(),
});
export type Usage = z.infer<typeof Usage>;

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0 };

type Line = [units: number, rate: number];

/** A model with no tariff costs only tokens. */
export function costOf(usage: Usage, tariff: Tariff | undefined): Amount {
  const tokens = usage.inputTokens + usage.outputTokens;
  if (!tariff) return { nanoUsd: 0, tokens };

  const rates = ratesFor(tariff, usage.inputTokens);
  const searches: Line = [usage.webSearches ?? 0, rates.webSearch ?? 0];
  return { nanoUsd: totalOf([...inputLinesOf(usage, rates), ...outputLinesOf(usage, rates), searches]), tokens };
}

/** The rates that apply to a call with this many input tokens. */
export function ratesFor({ rates, tiers = [] }: Tariff, inputTokens: number): Rates {
  return tiers.findLast(({ aboveInputTokens }) => inputTokens > aboveInputTokens)?.rates ?? rates;
}

/** A tariff that charges each token at the highest rate that a call of up to this many input tokens could meet. */
export function worstTariffOf({ rates, tiers = [] }: Tariff, maxInputTokens: number): Tariff {
  const reachedTiers = tiers.filter(({ aboveInputTokens }) => maxInputTokens > aboveInputTokens);
  const candidates = [rates, ...reachedTiers.map((tier) => tier.rates)];
  const highestOf = (...names: (keyof Rates)[]): number =>
    Math.max(...candidates.flatMap((candidate) => names.map((name) => candidate[name] ?? 0)));

  const input = highestOf('input', 'cachedInput', 'cacheWrite', 'cacheWrite1h', 'audioInput');
  return { rates: { input, output: highestOf('output', 'audioOutput', 'imageOutput') } };
}

/** How many output tokens an amount of money pays for. */
export function outputTokensFor(nanoUsd: number, { rates }: Tariff): number {
  if (rates.output === 0 || nanoUsd === Infinity) return Infinity;
  return Number((BigInt(nanoUsd) * UNITS_PER_RATE) / BigInt(rates.output));
}

function inputLinesOf(usage: Usage, rates: Rates): Line[] {
  const { inputTokens, cachedTokens = 0, cacheWriteTokens = 0, cacheWrite1hTokens = 0, audioInputTokens = 0 } = usage;
  const { input, cachedInput = input, cacheWrite = input, cacheWrite1h = cacheWrite, audioInput = input } = rates;
  return splitTotal(inputTokens, input, [
    [cachedTokens, cachedInput],
    [cacheWrite1hTokens, cacheWrite1h],
    [Math.max(0, cacheWriteTokens - cacheWrite1hTokens), cacheWrite],
    [audioInputTokens, audioInput],
  ]);
}

function outputLinesOf({ outputTokens, audioOutputTokens = 0, imageOutputTokens = 0 }: Usage, rates: Rates): Line[] {
  const { output, audioOutput = output, imageOutput = output } = rates;
  return splitTotal(outputTokens, output, [
    [audioOutputTokens, audioOutput],
    [imageOutputTokens, imageOutput],
  ]);
}

/**
 * Some servers report parts that overlap, so no part gets more than is left of the total. The rest has the plain rate.
 */
function splitTotal(total: number, plainRate: number, parts: Line[]): Line[] {
  const lines: Line[] = [];
  let rest = total;
  for (const [reportedUnits, rate] of parts) {
    const units = Math.min(reportedUnits, rest);
    lines.push([units, rate]);
    rest -= units;
  }
  return [...lines, [rest, plainRate]];
}

/** The sum is exact, and is rounded up once. */
function totalOf(lines: Line[]): number {
  const sum = lines.reduce((total, [units, rate]) => total + BigInt(units) * BigInt(rate), 0n);
  return Number((sum + UNITS_PER_RATE - 1n) / UNITS_PER_RATE);
}
