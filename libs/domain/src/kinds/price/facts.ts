import { toNanoUsd, type DomainReader } from '../../core/index.js';
import { PRICE, type PriceRecord } from './state.js';
import type { Tariff } from './tariff.js';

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

function tariffOf({ id, terms }: PriceRecord, fallback: Tariff | undefined): Tariff {
  const optionalRateOf = (usd: number | undefined): number | undefined => usd && toNanoUsd(usd);
  const rates = {
    input: toNanoUsd(terms.inputUsdPerMillion),
    cachedInput: optionalRateOf(terms.cachedInputUsdPerMillion),
    cacheWrite: optionalRateOf(terms.cacheWriteUsdPerMillion),
    output: toNanoUsd(terms.outputUsdPerMillion),
    webSearch: fallback?.rates.webSearch,
  };
  return { price: id, rates, contextTokens: terms.contextTokens ?? fallback?.contextTokens };
}
