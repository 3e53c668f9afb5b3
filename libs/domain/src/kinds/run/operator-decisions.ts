// The decisions of the commands by which a person steers a run that has started: `cancel`, `approve` and `reject`.
import type { z } from 'zod';
import { emit, refuse, unchanged } from '../../core/index.js';
import type { RunDecision } from './events.js';
import type { AnswerQuestionInput, CancelRunInput } from './inputs.js';
import type { RunRecord } from './state.js';

/** Ends a run at once, without waiting for its worker. The worker learns of the cancel when its lease is refused. */
export function cancel(
  { id, phase, outcome, attempt }: RunRecord,
  { reason }: z.output<typeof CancelRunInput>,
): RunDecision {
  if (outcome === 'cancelled') return unchanged;
  if (outcome) return refuse('invalid_transition', `${id} is terminated, and ${outcome}; it can't be cancelled`);
  return emit({
    name: 'terminated',
    data: { from: phase, outcome: 'cancelled', reason, cutShort: attempt ?? undefined },
  });
}

/** Records a person's answer to the approval or the escalation that a run is waiting for. */
export function answerQuestion(
  answer: 'approved' | 'rejected',
  run: RunRecord,
  input: z.output<typeof AnswerQuestionInput>,
): RunDecision {
  const { id, question, phase } = run;
  if (!question) return refuse('no_question', `${id} is ${phase}, and waits for no person`);

  const { step } = question;
  if (input.step && input.step !== step) return refuse('other_step', `${id} waits at ${step}, not at ${input.step}`);
  return emit({ name: answer, data: { step, note: input.note } }, run.origin);
}
