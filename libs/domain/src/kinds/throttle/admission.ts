// Whether a throttle has room for one more run. A place is held by a lease, so it is free as soon as that lease ends,
// however that happens. No command gives a place back.
import { defineFact, durationMsOf, emit, loadAllExisting, refuse, unchanged } from '../../core/index.js';
import type { Decision, DecisionContext, DomainReader, FactRequest } from '../../core/index.js';
import type { InternalCommand, Refusal } from '../../core/index.js';
import { RUN } from '../run/state.js';
import type { ThrottleRule } from './rule.js';
import type { ThrottleChange, ThrottleRecord } from './state.js';

interface Admission {
  run: string;
  lease: string;
  rule: ThrottleRule;
}

type AdmissionFacts = { endedLeases: string[] };

/** A lease that has ended never comes back, so this answer stays true while a decision is made on it. */
export async function findEndedLeases(throttle: ThrottleRecord | undefined, reader: DomainReader): Promise<string[]> {
  const holders = throttle?.holders ?? [];
  const runs = await loadAllExisting(
    reader,
    RUN,
    holders.map(({ run }) => run),
  );
  const heldLeases = new Set(runs.map(({ lease }) => lease?.id));
  return holders.map(({ lease }) => lease).filter((lease) => !heldLeases.has(lease));
}

export function refuseIfFull(
  throttle: ThrottleRecord | undefined,
  { key, concurrency = Infinity, rate, per = 0 }: ThrottleRule,
  endedLeases: readonly string[],
  nowMs: number,
): Refusal | null {
  if (!throttle) return null;
  if (throttle.holders.length - endedLeases.length >= concurrency) {
    return refuse('throttled', `The throttle ${key} allows ${concurrency} at once, and that many runs are at work`);
  }

  const oldestCountedMs = rate === undefined ? undefined : throttle.admittedAtMs.at(-rate);
  if (oldestCountedMs === undefined || oldestCountedMs + durationMsOf(per) <= nowMs) return null;
  return refuse('throttled', `The throttle ${key} allows ${rate} in ${per}, and that many runs have begun`);
}

function decideAdmission(
  throttle: ThrottleRecord | undefined,
  admission: Admission,
  { facts: { endedLeases }, nowMs }: DecisionContext<AdmissionFacts>,
): Decision<ThrottleChange> {
  if (throttle?.holders.some(({ lease }) => lease === admission.lease)) return unchanged;
  const refusal = refuseIfFull(throttle, admission.rule, endedLeases, nowMs);
  return refusal ?? emit({ name: 'admitted', data: { ...admission, endedLeases } });
}

/** Lifecycle sends this after each claim of a run that has a throttle. */
export const admit: InternalCommand<ThrottleRecord, Admission, AdmissionFacts> = {
  verb: 'admit',
  facts: {
    endedLeases: defineFact(({ state }: FactRequest<ThrottleRecord | undefined, unknown>, reader) =>
      findEndedLeases(state, reader),
    ),
  },
  create: decideAdmission.bind(null, undefined),
  decide: decideAdmission,
};
