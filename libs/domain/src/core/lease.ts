import { z } from 'zod';
import { causeOf, emit, refuse, unchanged, RequestChannel } from './decision.js';
import type { Cause, Change, DecisionContext, Decision, Refusal } from './decision.js';
import type { CommandResult } from './effects.js';
import type { CloudEvent } from './event.js';
import { TTL_MS } from './limits.js';
import { intBetween, Name } from './schemas.js';

/**
 * The exclusive right to work on one entity. A lease's id is the id of the event that granted the lease.
 * Each of the holder's writes carries that id, so that a former holder's writes can be refused.
 */
export interface Lease extends Cause {
  /** How long the holder may send no heartbeat before the lease expires. */
  ttlMs: number;
  via: RequestChannel;
}

/** The data that an event needs in order to grant a lease. */
export const LeaseTerms = z.object({ ttlMs: z.int(), via: RequestChannel });

/** The field `ttlMs` of a claim's input. */
export const TtlMs = intBetween(TTL_MS.min, TTL_MS.max)
  .default(TTL_MS.defaultValue)
  .describe('The lease expires after this long without a heartbeat');

/** The input of a command that only a lease's holder may send. */
export const LeaseInput = z.strictObject({ lease: Name.describe('The lease that claim returned') });
type HolderInput = z.output<typeof LeaseInput>;

/** For a fold: the lease that an event grants. */
export function leaseGrantedBy(event: CloudEvent, { ttlMs, via }: z.infer<typeof LeaseTerms>): Lease {
  return { ...causeOf(event), ttlMs, via };
}

/**
 * Adds the lease's id to the reply to a claim. The id comes from the claim's event and not from the state,
 * so that a late duplicate of the claim is never given a later holder's lease.
 */
export const leaseReplyFields = {
  schema: z.object({ lease: z.string() }),
  of: ({ event }: CommandResult): object => ({ lease: event?.id }),
};

/** Why a lease ends: its holder released it (`report`), it expired, or the log was restored from a backup. */
export type LeaseEndTrigger = 'report' | 'lease_expired' | 'restored';

/** A state that has a lease. If the state is a union by status, only the statuses that have a lease remain. */
export type Leased<State> = State & { lease: Lease };

type Decide<State, Input, Facts, C extends Change> = (
  state: State,
  input: Input,
  context: DecisionContext<Facts>,
) => Decision<C>;

/** How one kind's leases work. Lifecycle uses the first three members, and the kind's own commands use the rest. */
export interface LeaseRules<State, C extends Change = Change> {
  /** The name of the event that grants a lease. */
  grantedBy: string;
  /** The entity's present lease. */
  of(state: State): Lease | null;
  /** Ends a lease that has expired, or that a restore has voided. Changes nothing if that lease has ended already. */
  expire(state: State, lease: string, restore?: Cause): Decision<C>;
  isHeldBy(state: State, lease: string): state is Leased<State>;
  /** The refusal that a former holder gets. */
  refuseFormerHolder(state: State): Refusal;
  /** Wraps a decision so that it refuses every caller but the holder. The decision gets the input without `lease`. */
  whileHeld<Input, Facts>(decide: Decide<Leased<State>, Input, Facts, C>): Decide<State, Input & HolderInput, Facts, C>;
  heartbeat(this: void, state: State, input: HolderInput): Decision<C>;
  release(this: void, state: State, input: HolderInput): Decision<C>;
}

interface LeasableState {
  id: string;
  lease: Lease | null;
}

interface LeaseOptions<State, C extends Change> {
  /** The name of the event that grants a lease. */
  grantedBy: string;
  /** The change that ends the present lease. */
  end(state: Leased<State>, trigger: LeaseEndTrigger): C;
  /** The first words of the refusal that a former holder gets. */
  describeLoss?(state: State): string;
}

/** Builds a kind's lease rules. Every kind shares this implementation of fencing, heartbeats, release and expiry. */
export function defineLeaseRules<State extends LeasableState, C extends Change>(
  options: LeaseOptions<State, C>,
): LeaseRules<State, C> {
  function isHeldBy(state: State, lease: string): state is Leased<State> {
    return state.lease?.id === lease;
  }

  function refuseFormerHolder(state: State): Refusal {
    const loss = options.describeLoss?.(state) ?? `That lease does not hold ${state.id}`;
    return refuse('lease_lost', `${loss}; stop its work`);
  }

  function whileHeld<Input, Facts>(
    decide: Decide<Leased<State>, Input, Facts, C>,
  ): Decide<State, Input & HolderInput, Facts, C> {
    return (state, { lease, ...input }, context) =>
      isHeldBy(state, lease) ? decide(state, input as Input, context) : refuseFormerHolder(state);
  }

  return {
    grantedBy: options.grantedBy,
    of: (state) => state.lease,
    isHeldBy,
    refuseFormerHolder,
    expire(state, lease, restore) {
      if (!isHeldBy(state, lease)) return unchanged;
      const trigger = restore ? 'restored' : 'lease_expired';
      return emit(options.end(state, trigger), restore ?? state.lease);
    },
    whileHeld,
    heartbeat: (state, { lease }) => (isHeldBy(state, lease) ? unchanged : refuseFormerHolder(state)),
    release(state, { lease }) {
      if (!isHeldBy(state, lease)) return refuseFormerHolder(state);
      return emit(options.end(state, 'report'), state.lease);
    },
  };
}
