import { z } from 'zod';
import { between, OrderVerb, Time, Via, type ChangeOf } from '../../core/index.js';
import { AgentState } from './states.js';

export const MAX_WAIT_MS = 30 * 24 * 3_600_000;

const StringMap = z.record(z.string(), z.string());

// Stored shapes leave out the limits on input, so that a limit can change while old events still read.
export const StoredCapability = z.object({
  name: z.string(),
  version: z.string(),
  description: z.string().optional(),
  metadata: StringMap.optional(),
  tools: z
    .array(
      z.object({
        name: z.string(),
        description: z.string().optional(),
        parameters: z.record(z.string(), z.unknown()).optional(),
        permissions: z.array(z.string()).optional(),
      }),
    )
    .optional(),
  modes: z.array(z.string()).optional(),
});

export const Profile = z.object({
  name: z.string(),
  version: z.string(),
  capabilities: z.array(StoredCapability),
  labels: StringMap,
  ephemeral: z.boolean(),
  retireAfterMs: between(0, MAX_WAIT_MS).optional(),
});
export type Profile = z.infer<typeof Profile>;

/** What a holder does with its work while it can't reach Wakeline. */
export const WhenCutOff = z.enum(['run', 'freeze']);
export type WhenCutOff = z.infer<typeof WhenCutOff>;

/** What a lease records of its holder. */
export const Holder = z.object({
  holder: z.string().optional(),
  host: z.string().optional(),
  lock: z.string().optional(),
  whenCutOff: WhenCutOff.optional(),
});

export const Successor = z.object({
  holder: z.string().optional(),
  seesLock: z.boolean().describe("Whether it has found the lost holder's lock still held"),
});

const Order = z.object({ order: OrderVerb, deadline: Time, reason: z.string().optional() });

export const events = {
  /** A conversation's agent names the conversation and its owner. */
  registered: Profile.extend({ conversation: z.string().optional(), owner: z.string().optional() }),
  /** A changed profile, or a retired agent brought back. */
  reregistered: Profile.extend({ capabilitiesChanged: z.literal(true).optional() }),
  /** Every change of state. Orders to start and stop move at once, so they are of this type too. */
  transitioned: Order.partial().extend({
    from: AgentState,
    to: AgentState,
    trigger: z.string(),
    endsLease: z.boolean().optional(),
  }),
  /** An order to pause or resume. */
  ordered: Order,
  /** An order to pause or resume that no process took. A start or a stop lapses by a move back, in `transitioned`. */
  lapsed: z.object({ order: OrderVerb }),
  /** After a lost holder, `takeOver` says that the new holder was told to start whether or not that one is gone. */
  attached: Holder.extend({ ttlMs: between(1, MAX_WAIT_MS), via: Via, takeOver: z.literal(true).optional() }),
  /** The lease has ended, or a holder that had lost its lease says that its work has. */
  detached: z.object({ trigger: z.string() }),
  /** A successor can't start, because the lost holder may still be at work. */
  waited: Successor,
  /** An operator says that the lost holder is gone. */
  released: z.object({ reason: z.string().optional() }),
  retired: z.object({ reason: z.string().optional() }),
};

export type AgentChange = ChangeOf<typeof events>;
