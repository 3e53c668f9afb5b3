// The decisions of the commands by which a person steers a run that has started: `cancel`, `approve` and `reject`.
import type { z } from 'zod';
import { emit, refuse, unchanged, type DecisionContext, type InternalCommand } from '../../core/index.js';
import type { RunDecision } from './events.js';
import type { ApproveInput, CancelRunInput } from './inputs.js';
import type { RunRecord } from './state.js';
import { answerApproval } from './workflow/waits.js';

/**
 * Ends a run at once, without waiting for its worker, which learns of the cancel when its lease is refused. A workflow
 * that may have something to undo unwinds first.
 */
export function cancel(run: RunRecord, { reason, force }: z.output<typeof CancelRunInput>): RunDecision {
  const { id, phase, outcome, attempt, flow } = run;
  if (outcome === 'cancelled') return unchanged;
  if (outcome) return refuse('invalid_transition', `${id} is terminated, and ${outcome}; it can't be cancelled`);

  if (!force && flow.unwinding) return unchanged;
  if (!force && mayHaveWorkToUndo(run)) return emit({ name: 'unwinding', data: { outcome: 'cancelled', reason } });
  return emit({
    name: 'terminated',
    data: { from: phase, outcome: 'cancelled', reason, cutShort: attempt ?? undefined },
  });
}

/** A workflow that has a worker may be finishing a step with a compensation just now. */
function mayHaveWorkToUndo({ blueprint, flow, lease }: RunRecord): boolean {
  if (blueprint) return false;
  return lease !== null || flow.hasCompensations || flow.waits.some(({ child }) => child);
}

/** How a schedule or a parent cancels a run. */
export const cancelUnlessEnded: InternalCommand<RunRecord, { reason: string }> = {
  verb: 'cancel',
  decide: (run, input) => (run.outcome ? unchanged : cancel(run, input)),
};

/** Records a person's answer to the approval or the escalation that a run is waiting for. */
export function answerQuestion(
  verdict: 'approved' | 'rejected',
  run: RunRecord,
  input: z.output<typeof ApproveInput>,
  context: DecisionContext,
): RunDecision {
  const { id, question, flow } = run;
  const namesWait = flow.waits.some(({ kind, step }) => kind === 'approval' && step === input.step);
  if (!question || namesWait) return answerApproval(verdict, run, input, context);

  const { step } = question;
  if (input.step && input.step !== step) return refuse('other_step', `${id} waits at ${step}, not at ${input.step}`);
  if (input.answer !== undefined) return refuse('bad_answer', `${step} takes no answer, only a note`, 'validation');
  return emit({ name: verdict, data: { step, note: input.note } }, run.origin);
}
