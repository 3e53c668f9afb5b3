import { formatUsd, type PriceSummary } from 'wakeline/browser';

type Rates = Pick<
  PriceSummary,
  'inputUsdPerMillion' | 'outputUsdPerMillion' | 'cachedInputUsdPerMillion' | 'cacheWriteUsdPerMillion'
>;

/** A rate is shown in full, whereas `formatUsd` would round $1.125 to cents. */
function formatRate(usd: number): string {
  return usd < 1
    ? formatUsd(usd)
    : `$${usd.toLocaleString('en-US', { minimumFractionDigits: 2, maximumFractionDigits: 6 })}`;
}

/** Such as "$2.50 in, $10.00 out, for a million tokens". A rate for the cache is left out if it is that of input. */
export function describeRates(rates: Rates): string {
  const { inputUsdPerMillion: input, outputUsdPerMillion: output } = rates;
  const { cachedInputUsdPerMillion: cached = input, cacheWriteUsdPerMillion: cacheWrite = input } = rates;
  const parts = [
    `${formatRate(input)} in`,
    cached !== input && `${formatRate(cached)} cached`,
    cacheWrite !== input && `${formatRate(cacheWrite)} written to the cache`,
    `${formatRate(output)} out`,
  ];
  return `${parts.filter(Boolean).join(', ')}, for a million tokens`;
}
