import { z } from 'zod';
import { Amount, LeaseTerms, Time, type ChangeOf, type Decision } from '../../core/index.js';
import { Cap } from '../account/cap.js';
import { Tariff, Usage } from '../price/tariff.js';
import { CallScope } from './scope.js';

/** What every call records first. */
const CallRequest = CallScope.extend({
  provider: z.string(),
  model: z.string(),
  operation: z.string(),
});
export type CallRequest = z.infer<typeof CallRequest>;

/**
 * The outcomes that a caller can report. A `withdrawn` call never went out, and an `abandoned` call lost its client.
 */
export const ReportedOutcome = z.enum(['succeeded', 'failed', 'abandoned', 'withdrawn']);

export const CallOutcome = z.enum([...ReportedOutcome.options, 'refused', 'lost']);
export type CallOutcome = z.infer<typeof CallOutcome>;

const Charge = z.object({
  usage: Usage,
  cost: Amount,
  estimated: z.literal(true).optional().describe('The provider gave no count, so the usage is an estimate'),
});
export type Charge = z.infer<typeof Charge>;

/** Why a call's cost may not be all that the call has used. */
const CostCaveats = z.object({
  unconfirmed: Amount.describe('What hard caps count beyond an estimated cost'),
  isUnpriced: z.boolean().describe('Whether the call has used tokens of a model that had no price'),
});
export type CostCaveats = z.infer<typeof CostCaveats>;

export const events = {
  /** The call was priced, and goes out once the account of each cap has set its amount aside. */
  opened: CallRequest.extend({
    ...LeaseTerms.shape,
    tariff: Tariff.optional(),
    estimatedInputTokens: z.int(),
    maxOutputTokens: z.int().optional().describe('The limit that the request must be sent with'),
    limitedBy: z.string().optional().describe('The cap that has set that limit'),
    holds: z.array(z.object({ cap: Cap, amount: Amount })),
  }),
  /** The call was turned away, and cost nothing. */
  refused: CallRequest.extend({ reason: z.string(), message: z.string() }),
  /** The call has ended. It is `lost` if its lease expired. If its own report then comes after all, it ends again. */
  closed: Charge.extend({
    outcome: CallOutcome.exclude(['refused']),
    trigger: z.string().optional().describe('For a lost call: why its lease ended'),
    status: z.int().optional(),
    durationMs: z.int().optional(),
    tools: z.array(z.string()).optional(),
  }),
  /** An admin has priced the call again, or has given it the provider's counts. */
  corrected: Charge.extend({ tariff: Tariff.optional() }),
  /** The accounts have the call's corrected cost. */
  posted: z.object({}),
  /** The tombstone. It keeps what reports of spending and new budgets add up, so that no total changes. */
  deleted: CallScope.extend({
    ...Charge.shape,
    ...CostCaveats.shape,
    model: z.string(),
    outcome: CallOutcome,
    startedAt: Time,
  }),
  /** The events before the tombstone have been erased. */
  erased: z.object({}),
};

export type CallChange = ChangeOf<typeof events>;
export type CallData<Name extends keyof typeof events> = z.output<(typeof events)[Name]>;
export type CallDecision = Decision<CallChange>;
