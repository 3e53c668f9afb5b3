// The schemas of an agent's events. They leave out the limits that the inputs have, so that a limit can change while
// old events can still be read.
import { z } from 'zod';
import { intBetween, OrderVerb, Time, RequestChannel, type ChangeOf, type Decision } from '../../core/index.js';
import { AgentState } from './states.js';

/** 30 days: the longest TTL or delay before retirement that an event can hold. */
export const MAX_DURATION_MS = 30 * 24 * 3_600_000;

const StringMap = z.record(z.string(), z.string());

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
        /** This is a JSON Schema of the tool's input. */
        parameters: z.record(z.string(), z.unknown()).optional(),
        permissions: z.array(z.string()).optional(),
      }),
    )
    .optional(),
  /** Others can find the agent by each of these names too, as they can by a tool's name. */
  modes: z.array(z.string()).optional(),
});

/** What a registration states about an agent. */
export const AgentProfile = z.object({
  name: z.string(),
  version: z.string(),
  capabilities: z.array(StoredCapability),
  labels: StringMap,
  /** An ephemeral agent retires by itself some time after it has ended. */
  ephemeral: z.boolean(),
  /** An ephemeral agent retires this long after its end. If this is absent, it retires after 10 minutes. */
  retireAfterMs: intBetween(0, MAX_DURATION_MS).optional(),
});
export type AgentProfile = z.infer<typeof AgentProfile>;

/** What a holder does while it can't reach Wakeline: keep its work running, or freeze the work. */
export const WhenCutOff = z.enum(['run', 'freeze']);
export type WhenCutOff = z.infer<typeof WhenCutOff>;

/** What a lease records about its holder, so that a successor can later tell whether the holder is gone. */
export const HolderDetails = z.object({
  /** This names the holder's process, for people to read. */
  holder: z.string().optional(),
  /** If the holder named its host, no successor starts until the holder is known to be gone. */
  host: z.string().optional(),
  /** This names the lock by which a successor on the same host can see whether the holder still runs. */
  lock: z.string().optional(),
  whenCutOff: WhenCutOff.optional(),
});

/** A process that wants to hold the agent, and must wait because the previous holder may still be running. */
export const Successor = z.object({
  /** This names the successor's process, for people to read. */
  holder: z.string().optional(),
  seesLock: z.boolean().describe("Whether the successor has found the lost holder's lock still held"),
});

const OrderData = z.object({
  order: OrderVerb,
  /** At this time the order lapses if no process took it. If a holder has not carried it out, the agent fails. */
  deadline: Time,
  reason: z.string().optional(),
});

export const events = {
  /** The agent was registered. For a conversation's agent, the event names the conversation and its owner. */
  registered: AgentProfile.extend({ conversation: z.string().optional(), owner: z.string().optional() }),
  /** The profile has changed, or a retired agent was brought back. */
  reregistered: AgentProfile.extend({
    /** This is present if the capabilities differ from before, or if the agent was retired. */
    capabilitiesChanged: z.literal(true).optional(),
  }),
  /** Every change of state. An order to start or stop changes the state at once, so it is an event of this type too. */
  transitioned: OrderData.partial().extend({
    from: AgentState,
    to: AgentState,
    /**
     * This code says what caused the transition, and `reason` is the explanation for people.
     * - `report`, `exit`, `signal`, `restart`: The caller reported it. See `TransitionTrigger`.
     * - `order`: An order to start or stop was given. Only then are `order` and `deadline` present.
     * - `order_lapsed`: No process took the order in time, so the agent goes back to its earlier state.
     * - `order_timeout`: A holder did not carry out the order in time, so the agent fails.
     * - `operator`: A caller other than the holder failed the agent, which ends the holder's lease.
     * - `lease_expired`, `restored`: The holder fell silent, or a restore voided its lease.
     */
    trigger: z.string(),
    /** This is true if the transition also ends the holder's lease, with no event `detached`. */
    endsLease: z.boolean().optional(),
  }),
  /** An operator ordered the agent to pause or resume. */
  ordered: OrderData,
  /**
   * No process took an order to pause or resume in time. A lapsed start or stop is undone by `transitioned` instead.
   */
  lapsed: z.object({ order: OrderVerb }),
  /** A process took the lease. `takeOver` means that it was told to start even if the lost holder is still running. */
  attached: HolderDetails.extend({
    ttlMs: intBetween(1, MAX_DURATION_MS),
    via: RequestChannel,
    takeOver: z.literal(true).optional(),
  }),
  /** The lease has ended, or a holder that had lost its lease reports that its work has ended. */
  detached: z.object({
    /**
     * The holder detached itself (`report`), fell silent (`lease_expired`), or a restore voided its lease (`restored`).
     */
    trigger: z.string(),
  }),
  /** A successor can't start, because the lost holder may still be at work. */
  waited: Successor,
  /** An operator declared that the lost holder is gone. */
  released: z.object({ reason: z.string().optional() }),
  /** The agent was taken out of lists and metrics. */
  retired: z.object({ reason: z.string().optional() }),
  /** The tombstone. For a conversation's agent it names the conversation and its owner, so that it stays private. */
  deleted: z.object({ conversation: z.string().optional(), owner: z.string().optional() }),
  /** The events before the tombstone have been erased. */
  erased: z.object({}),
};

export type AgentChange = ChangeOf<typeof events>;
export type AgentDecision = Decision<AgentChange>;
