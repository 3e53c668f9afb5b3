import { toNanoUsd, type DomainReader } from '../../core/index.js';
import { PRICE, type PriceRecord } from './state.js';
import type { Rates, Tariff } from './tariff.js';

const NO_SURCHARGES: Tariff = { rates: { input: 0, output: 0 } };

/** A model's tariff: the price that an admin has set for the model, or else the fallback. */
export async function readTariff(
  reader: DomainReader,
  model: string,
  fallback: Tariff | undefined,
): Promise<Tariff | undefined> {
  const prices = await reader.loadAll(PRICE);
  const candidates = prices.filter((price) => price.state === 'active' && coversModel(price.terms.model, model));
  const [best] = candidates.sort(
    (a, b) => specificityOf(b) - specificityOf(a) || b.updatedAt.localeCompare(a.updatedAt),
  );
  return best ? tariffOf(best, fallback) : fallback;
}

export function coversModel(pattern: string, model: string): boolean {
  return pattern.endsWith('*') ? model.startsWith(pattern.slice(0, -1)) : model === pattern;
}

/** An exact name comes before any pattern, and a longer pattern before a shorter one. */
function specificityOf({ terms: { model } }: PriceRecord): number {
  return model.endsWith('*') ? model.length : Number.MAX_SAFE_INTEGER;
}

/**
 * An admin gives a model's ordinary rates. What its bundled price charges more for, such as a long prompt or a write to
 * the cache, stays dearer by the same factor. Otherwise a cap would hold too little for such a call.
 */
function tariffOf({ id, terms }: PriceRecord, fallback: Tariff | undefined): Tariff {
  const { rates: bundled, tiers, serviceTierFactor } = fallback ?? NO_SURCHARGES;
  const rateOf = (usd: number, factor = 1): number => toNanoUsd(usd * factor * (serviceTierFactor ?? 1));

  function ratesLike(rates: Rates): Rates {
    const inputRateLike = (rate: number): number => rateOf(terms.inputUsdPerMillion, factorOf(rate, bundled.input));
    const outputRateLike = (rate: number): number => rateOf(terms.outputUsdPerMillion, factorOf(rate, bundled.output));
    const givenRateOf = (usd: number | undefined): number | undefined =>
      usd && rateOf(usd, factorOf(rates.input, bundled.input));
    return {
      input: inputRateLike(rates.input),
      cachedInput: givenRateOf(terms.cachedInputUsdPerMillion),
      cacheWrite: givenRateOf(terms.cacheWriteUsdPerMillion) ?? (rates.cacheWrite && inputRateLike(rates.cacheWrite)),
      cacheWrite1h: rates.cacheWrite1h && inputRateLike(rates.cacheWrite1h),
      audioInput: rates.audioInput && inputRateLike(rates.audioInput),
      output: outputRateLike(rates.output),
      audioOutput: rates.audioOutput && outputRateLike(rates.audioOutput),
      imageOutput: rates.imageOutput && outputRateLike(rates.imageOutput),
      webSearch: rates.webSearch,
    };
  }

  return {
    price: id,
    rates: ratesLike(bundled),
    tiers: tiers?.map((tier) => ({ ...tier, rates: ratesLike(tier.rates) })),
    serviceTierFactor,
    contextTokens: terms.contextTokens ?? fallback?.contextTokens,
  };
}

/** How many times dearer a rate is than the ordinary rate. */
function factorOf(rate: number, ordinaryRate: number): number {
  return ordinaryRate > 0 ? Math.max(1, rate / ordinaryRate) : 1;
}
