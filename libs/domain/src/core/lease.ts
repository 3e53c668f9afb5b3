import { z } from 'zod';
import { causeOf, emit, refuse, unchanged, Via } from './decision.js';
import type { Cause, Change, Context, Decision, Refusal } from './decision.js';
import type { CommandResult } from './effects.js';
import type { CloudEvent } from './event.js';

/** The right to work on an entity. It is named by the event that granted it, and each of its holder's writes carries it. */
export interface Lease extends Cause {
  /** How long the holder may be silent. */
  ttlMs: number;
  via: Via;
}

export const LeaseTerms = z.object({ ttlMs: z.int(), via: Via });

/** For a fold: the lease that an event grants. */
export function grantedLease(event: CloudEvent, { ttlMs, via }: z.infer<typeof LeaseTerms>): Lease {
  return { ...causeOf(event), ttlMs, via };
}

/** The `adds` of a claim. It is taken from the event, so a repeat that comes late is never given a later holder's lease. */
export const addsLease = {
  schema: z.object({ lease: z.string() }),
  of: ({ event }: CommandResult): object => ({ lease: event?.id }),
};

/** Why a lease ends: its holder gave it up, its holder fell silent, or the log was restored from a backup. */
export type LeaseEnding = 'report' | 'lease_expired' | 'restored';

interface Leasable {
  id: string;
  lease: Lease | null;
}

/** A state that has a lease. Of a union by status, this leaves the statuses that have one. */
export type Leased<State> = State & { lease: Lease };

interface LeaseOptions<State, C extends Change> {
  /** The name of the event that grants a lease. */
  grantedBy: string;
  /** The change that ends the present lease. */
  end(state: Leased<State>, trigger: LeaseEnding): C;
  /** The first words of the refusal that a former holder gets. */
  describeLoss?(state: State): string;
}

export interface Holding {
  lease: string;
}

type Decide<State, Input, Facts, C extends Change> = (
  state: State,
  input: Input,
  context: Context<Facts>,
) => Decision<C>;

/** A kind's leases. Lifecycle uses the first three members, and the kind's commands use the rest. */
export interface LeaseRules<State, C extends Change = Change> {
  grantedBy: string;
  of(state: State): Lease | null;
  /** Ends a lease that is silent, or that a restore has voided. It changes nothing if that lease has ended already. */
  expire(state: State, lease: string, restore?: Cause): Decision<C>;
  isHeldBy(state: State, lease: string): state is Leased<State>;
  /** The refusal that a former holder gets. */
  lost(state: State): Refusal;
  /** Makes a decision that only the holder may ask for. */
  whileHeld<Input, Facts>(decide: Decide<Leased<State>, Input, Facts, C>): Decide<State, Input & Holding, Facts, C>;
  heartbeat(this: void, state: State, input: Holding): Decision<C>;
  release(this: void, state: State, input: Holding): Decision<C>;
}

/** The one implementation of fencing, heartbeats, release and expiry. */
export function leaseOf<State extends Leasable, C extends Change>(
  options: LeaseOptions<State, C>,
): LeaseRules<State, C> {
  function isHeldBy(state: State, lease: string): state is Leased<State> {
    return state.lease?.id === lease;
  }

  function lost(state: State): Refusal {
    const loss = options.describeLoss?.(state) ?? `That lease does not hold ${state.id}`;
    return refuse('lease_lost', `${loss}; stop its work`);
  }

  function whileHeld<Input, Facts>(
    decide: Decide<Leased<State>, Input, Facts, C>,
  ): Decide<State, Input & Holding, Facts, C> {
    return (state, { lease, ...input }, context) =>
      isHeldBy(state, lease) ? decide(state, input as Input, context) : lost(state);
  }

  return {
    grantedBy: options.grantedBy,
    of: (state) => state.lease,
    isHeldBy,
    lost,
    expire(state, lease, restore) {
      if (!isHeldBy(state, lease)) return unchanged;
      const trigger = restore ? 'restored' : 'lease_expired';
      return emit(options.end(state, trigger), restore ?? state.lease);
    },
    whileHeld,
    heartbeat: (state, { lease }) => (isHeldBy(state, lease) ? unchanged : lost(state)),
    release: (state, { lease }) =>
      isHeldBy(state, lease) ? emit(options.end(state, 'report'), state.lease) : lost(state),
  };
}
