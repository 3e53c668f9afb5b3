import { z } from 'zod';
import { Id, Time, toUsd } from '../../core/index.js';
import { NO_USAGE, ratesFor, Usage, type Tariff } from '../price/tariff.js';
import { CallOutcome } from './events.js';
import { CallScope } from './scope.js';
import { caveatsOf, type CallRecord } from './state.js';

const PriceUsed = z.object({
  id: z.string().nullable().describe('The price that an admin has set, or null for a bundled price'),
  inputUsdPerMillion: z.number(),
  cachedInputUsdPerMillion: z.number(),
  outputUsdPerMillion: z.number(),
});

/** A model call as the API shows it. */
export const CallSummary = z.object({
  id: Id,
  outcome: CallOutcome.nullable().describe('Null while the call is under way'),
  ...CallScope.pick({ source: true, owner: true, labels: true, board: true, item: true }).shape,
  agent: z.string().nullable(),
  run: z.string().nullable(),
  provider: z.string(),
  model: z.string(),
  operation: z.string(),
  ...Usage.shape,
  costUsd: z.number().nullable().describe('Null if the model has no price'),
  estimated: z.boolean().describe('Whether the tokens and the cost are estimates, since the provider gave no count'),
  unconfirmedUsd: z.number().describe('What budgets count beyond an estimated cost'),
  price: PriceUsed.nullable(),
  isCapped: z.boolean().describe('Whether any cap counts the call'),
  maxOutputTokens: z.int().optional().describe('The limit that a cap has put on the reply'),
  limitedBy: z.string().optional().describe('That cap'),
  tools: z.array(z.string()).describe('The tools that the reply asks for'),
  status: z.int().optional().describe("The provider's HTTP status"),
  reason: z.string().optional().describe('Why the call was refused'),
  startedAt: Time,
  durationMs: z.int().optional(),
  revision: z.int(),
});
export type CallSummary = z.infer<typeof CallSummary>;

export function summarize(call: CallRecord): CallSummary {
  const { id, source, owner, labels, board, item, provider, model, operation, tariff, ending } = call;
  const { maxOutputTokens, limitedBy, startedAt, revision } = call;
  const usage = ending?.usage ?? NO_USAGE;
  const { isUnpriced, unconfirmed } = caveatsOf(call);
  return {
    id,
    outcome: ending?.outcome ?? null,
    source,
    owner,
    agent: call.agent ?? null,
    labels,
    run: call.runs[0] ?? null,
    board,
    item,
    provider,
    model,
    operation,
    ...usage,
    costUsd: isUnpriced ? null : toUsd(ending?.cost.nanoUsd ?? 0),
    estimated: ending?.estimated ?? false,
    unconfirmedUsd: toUsd(unconfirmed.nanoUsd),
    price: tariff ? priceUsedOf(tariff, usage) : null,
    isCapped: call.holds.length > 0,
    maxOutputTokens,
    limitedBy,
    tools: ending?.tools ?? [],
    status: ending?.status,
    reason: ending?.refusal?.message,
    startedAt,
    durationMs: ending?.durationMs,
    revision,
  };
}

function priceUsedOf(tariff: Tariff, { inputTokens }: Usage): z.infer<typeof PriceUsed> {
  const { input, cachedInput = input, output } = ratesFor(tariff, inputTokens);
  return {
    id: tariff.price ?? null,
    inputUsdPerMillion: toUsd(input),
    cachedInputUsdPerMillion: toUsd(cachedInput),
    outputUsdPerMillion: toUsd(output),
  };
}
