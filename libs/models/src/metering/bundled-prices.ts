// Turns the prices that ship with `@pydantic/genai-prices` into tariffs. The package's data is never fetched again.
import type { ModelPrice, PriceCalculation } from '@pydantic/genai-prices';
import { toNanoUsd, type Rates, type Tariff } from '@wakeline/domain';
import { LRUCache } from 'lru-cache';

/** Some prices depend on the time of day, so a tariff is looked up again after this long. */
const TARIFF_TTL_MS = 60_000;
const FREE: Tariff = { rates: { input: 0, output: 0 } };

/** The providers that the package knows by another name than Wakeline does. */
const PROVIDER_IDS: Record<string, string> = { gemini: 'google', bedrock: 'aws', 'amazon-bedrock': 'aws' };

/** For each rate: the package's name for it, and how many of the package's units make a million. */
const PRICE_KEYS: Record<keyof Rates, [key: string, perMillion: number]> = {
  input: ['input_mtok', 1],
  cachedInput: ['cache_read_mtok', 1],
  cacheWrite: ['cache_write_mtok', 1],
  cacheWrite1h: ['cache_write_1h_mtok', 1],
  audioInput: ['input_audio_mtok', 1],
  output: ['output_mtok', 1],
  audioOutput: ['output_audio_mtok', 1],
  imageOutput: ['output_image_mtok', 1],
  webSearch: ['web_searches_kcount', 1000],
};

export interface PriceLookup {
  provider: string;
  model: string;
  /** The provider's address, by which the package knows hosts such as OpenRouter and Groq. */
  url?: string | undefined;
  /** OpenAI's `service_tier`, such as `priority`. */
  serviceTier?: string | undefined;
}

const tariffs = new LRUCache<string, { tariff: Tariff | undefined }>({ max: 1000, ttl: TARIFF_TTL_MS });

let library: Promise<typeof import('@pydantic/genai-prices')> | undefined;

/** The package is a megabyte of prices, so it is loaded only when a model is called. */
export function loadPriceLibrary(): NonNullable<typeof library> {
  library ??= import('@pydantic/genai-prices');
  return library;
}

/** Returns undefined if the package does not know the model. */
export async function bundledTariffOf(lookup: PriceLookup): Promise<Tariff | undefined> {
  if (lookup.provider === 'echo') return FREE;
  const cacheKey = JSON.stringify([lookup.provider, lookup.model, lookup.url, lookup.serviceTier]);
  const known = tariffs.get(cacheKey) ?? { tariff: await lookUpWithServiceTier(lookup) };
  if (!tariffs.has(cacheKey)) tariffs.set(cacheKey, known);
  return known.tariff;
}

/** The tariff says how much dearer its service tier is, so that an admin's price can be raised by as much. */
async function lookUpWithServiceTier(lookup: PriceLookup): Promise<Tariff | undefined> {
  const tariff = await lookUp(lookup);
  const ordinary = await lookUp({ ...lookup, serviceTier: undefined });
  if (!tariff || !ordinary?.rates.output) return tariff;
  const serviceTierFactor = tariff.rates.output / ordinary.rates.output;
  return serviceTierFactor > 1 ? { ...tariff, serviceTierFactor } : tariff;
}

/** A host with prices of its own comes first, then the provider, and for any other server the maker of the model. */
async function lookUp({ provider, model, url, serviceTier }: PriceLookup): Promise<Tariff | undefined> {
  const { calcPrice, findProvider } = await loadPriceLibrary();
  const host = url === undefined ? undefined : findProvider({ providerApiUrl: url });
  const namedProvider =
    provider === 'openai-compatible' ? undefined : findProvider({ providerId: PROVIDER_IDS[provider] ?? provider });
  const priceContext = serviceTier === undefined ? undefined : { service_tier: serviceTier };
  // The package tells a model's maker by its name, apart from OpenAI's models for embeddings.
  const embeddingsMaker = model.startsWith('text-embedding-') ? 'openai' : undefined;
  const providerId = (host ?? namedProvider)?.id ?? embeddingsMaker;
  const calculation = calcPrice({}, model, { providerId, priceContext });
  return calculation ? tariffOf(calculation) : undefined;
}

function tariffOf({ model_price: prices, model }: PriceCalculation): Tariff | undefined {
  // A model that is billed by the hour or by the page has no price that a count of tokens could give.
  const isBilledOtherwise = Object.keys(prices).length > 0 && prices.input_mtok === undefined;
  if (isBilledOtherwise) return undefined;

  const starts = Object.values(prices).flatMap((price) =>
    (typeof price === 'object' ? price.tiers : []).map(({ start }) => start),
  );
  const tiers = [...new Set(starts)]
    .sort((a, b) => a - b)
    .map((start) => ({ aboveInputTokens: start, rates: ratesAt(prices, start + 1) }));
  return {
    rates: ratesAt(prices, 0),
    tiers: tiers.length > 0 ? tiers : undefined,
    contextTokens: model.context_window,
  };
}

function ratesAt(prices: ModelPrice, inputTokens: number): Rates {
  const rates: Rates = { input: 0, output: 0 };
  for (const [name, [key, perMillion]] of Object.entries(PRICE_KEYS)) {
    const price = prices[key];
    if (price === undefined) continue;
    const usd =
      typeof price === 'number'
        ? price
        : (price.tiers.findLast(({ start }) => inputTokens > start)?.price ?? price.base);
    rates[name as keyof Rates] = toNanoUsd(usd * perMillion);
  }
  return rates;
}
