// A price's terms, its events, its state and its fold.
import { z } from 'zod';
import { entityIdOf, Id, intBetween, Name, Time } from '../../core/index.js';
import type { ChangeOf, CloudEvent, KindRef } from '../../core/index.js';
import { MAX_CALL_TOKENS } from './tariff.js';

/** @limit money A price, in dollars for a million tokens. */
const MAX_USD_PER_MILLION = 10_000;

const UsdPerMillion = z.number().min(0).max(MAX_USD_PER_MILLION);

export const PriceTerms = z.strictObject({
  model: Name.describe('The model, as requests name it. A final * stands for any ending'),
  inputUsdPerMillion: UsdPerMillion.describe('Dollars for a million input tokens'),
  outputUsdPerMillion: UsdPerMillion.describe('Dollars for a million output tokens, reasoning included'),
  cachedInputUsdPerMillion: UsdPerMillion.optional().describe('The same for cached input, if that differs'),
  cacheWriteUsdPerMillion: UsdPerMillion.optional().describe('The same for input that is written to the cache'),
  contextTokens: intBetween(1, MAX_CALL_TOKENS)
    .optional()
    .describe("The size of the model's context, which bounds a call that refers to files or to stored history"),
});
export type PriceTerms = z.infer<typeof PriceTerms>;

export const events = {
  /** The price was set or corrected. Calls that begin from now on use it. */
  set: z.object(PriceTerms.shape),
  /** The price was removed, so its model has its bundled price again, if there is one. */
  removed: z.object({}),
};
export type PriceChange = ChangeOf<typeof events>;

export const PriceSummary = z.object({
  id: Id,
  state: z.enum(['active', 'removed']),
  ...PriceTerms.shape,
  updatedAt: Time,
  revision: z.int(),
});
export type PriceSummary = z.infer<typeof PriceSummary>;

export interface PriceRecord extends Pick<PriceSummary, 'id' | 'state' | 'updatedAt' | 'revision'> {
  terms: PriceTerms;
}

export const PRICE: KindRef<PriceRecord, PriceChange> = { name: 'price' };

export function fold(before: PriceRecord | undefined, { name, data }: PriceChange, event: CloudEvent): PriceRecord {
  const lastUpdate = { id: entityIdOf(event), updatedAt: event.time, revision: event.revision };
  if (name === 'set') return { ...lastUpdate, state: 'active', terms: data };
  if (!before) throw new Error(`${event.source} was removed before it was set`);
  return { ...before, ...lastUpdate, state: 'removed' };
}

export function summarize({ id, state, terms, updatedAt, revision }: PriceRecord): PriceSummary {
  return { id, state, ...terms, updatedAt, revision };
}
