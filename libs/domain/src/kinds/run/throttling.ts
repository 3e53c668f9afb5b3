// How a claim keeps to a run's throttle. A command changes only one entity, so this takes two steps. The claim is refused
// if the throttle is full. Otherwise the throttle admits the new lease before the worker hears of that lease.
import { catchRefusal, defineFact, emit, eventType, unchanged, WakelineError } from '../../core/index.js';
import type { CommandResult, Effects, FactRequest, InternalCommand } from '../../core/index.js';
import { admit, findEndedLeases, refuseIfFull } from '../throttle/admission.js';
import { THROTTLE } from '../throttle/state.js';
import { RUN, runStateOf, type RunRecord } from './state.js';

const CLAIMED = eventType(RUN.name, 'claimed');

/** For `claim`: the refusal that the run's throttle would give now, or null if the run may work. */
export const throttleRefusal = defineFact(async ({ state, nowMs }: FactRequest<RunRecord, unknown>, reader) => {
  const rule = state.throttle;
  if (!rule || runStateOf(state) !== 'queued') return null;

  const throttle = await reader.load(THROTTLE, rule.key);
  return refuseIfFull(throttle, rule, await findEndedLeases(throttle, reader), nowMs);
});

const takeBackLease: InternalCommand<RunRecord, { lease: string }> = {
  verb: 'release',
  decide: (run, { lease }) =>
    run.lease?.id === lease ? emit({ name: 'requeued', data: { trigger: 'throttled' } }, run.lease) : unchanged,
};

/** If another run has taken the throttle's last place meanwhile, this ends the new lease, and refuses the claim. */
export async function admitIfClaimed({ id, state, event }: CommandResult<RunRecord>, effects: Effects): Promise<void> {
  const rule = state.throttle;
  if (!rule || event?.type !== CLAIMED) return;

  const lease = event.id;
  // This is a retry of a claim whose lease has been taken back.
  if (state.lease?.id !== lease) {
    throw new WakelineError('conflict', `That claim of ${id} has ended`, { reason: 'no_work' });
  }

  try {
    await effects.send(THROTTLE, rule.key, admit, { run: id, lease, rule });
  } catch (error) {
    const refusal = catchRefusal(error);
    await effects.send(RUN, id, takeBackLease, { lease });
    throw refusal;
  }
}
