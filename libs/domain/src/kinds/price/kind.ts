import { z } from 'zod';
import { canonicalJson, defineKind, emit, entityEventsQuery, GetEntityInput } from '../../core/index.js';
import { PageInput, pageSchemaOf, unchanged, type Decision } from '../../core/index.js';
import { events, fold, PriceSummary, PriceTerms, summarize, type PriceChange, type PriceRecord } from './state.js';

function set(price: PriceRecord | undefined, terms: PriceTerms): Decision<PriceChange> {
  const isSame = price?.state === 'active' && canonicalJson(price.terms) === canonicalJson(terms);
  return isSame ? unchanged : emit({ name: 'set', data: terms });
}

function remove({ state }: PriceRecord): Decision<PriceChange> {
  return state === 'removed' ? unchanged : emit({ name: 'removed', data: {} });
}

function narrate({ name, data }: PriceChange): string {
  if (name === 'removed') return 'was removed';
  const { model, inputUsdPerMillion: input, outputUsdPerMillion: output } = data;
  return `was set for ${model}, at $${input} in and $${output} out for a million tokens`;
}

const lifecycleQuery = { role: 'viewer', service: 'lifecycle' } as const;

/** The kind `price`: what a model costs, where the bundled prices lack the model or are wrong for it. */
export const price = defineKind({
  name: 'price',
  plural: 'prices',
  help: 'Add to the bundled prices of models, or override them',
  events,
  foldVersion: 1,
  fold,
  summary: PriceSummary,
  summarize,
  columns: ['id', 'state', 'model', 'inputUsdPerMillion', 'outputUsdPerMillion'],
  decisiveEvents: ['set', 'removed'],
  narrate,
  commands: {
    set: {
      role: 'admin',
      help: "Set or correct a model's price, for the calls that begin from now on",
      input: PriceTerms,
      create: set.bind(null, undefined),
      decide: set,
    },
    delete: { role: 'admin', help: 'Go back to the bundled price', input: z.strictObject({}), decide: remove },
  },
  queries: {
    list: {
      ...lifecycleQuery,
      help: 'List the prices that admins have set, in order of id',
      path: '',
      input: PageInput,
      output: pageSchemaOf(PriceSummary),
    },
    get: { ...lifecycleQuery, help: 'Show one price', path: '/{id}', input: GetEntityInput, output: PriceSummary },
    events: entityEventsQuery,
  },
});
