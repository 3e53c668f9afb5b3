import type { z } from 'zod';
import { emit, refuse, type DecisionContext } from '../../core/index.js';
import type { FailureDetails } from './errors.js';
import type { RunChange, RunDecision } from './events.js';
import type { AdvanceRunInput } from './inputs.js';
import { holderOnly } from './lease.js';
import { isPhaseBefore, nextPhase, type Phase } from './phases.js';
import { provenanceOf, type RunningRun, type RunRecord } from './state.js';

type PhaseTransition = Omit<z.output<typeof AdvanceRunInput>, 'lease'>;

/**
 * Decides the command `advance`, by which a worker takes its run to the next phase once the present phase's work is
 * done. The transition is checked before the lease, so an impossible transition is refused as such even under an ended
 * lease.
 */
export function advance(
  run: RunRecord,
  input: z.output<typeof AdvanceRunInput>,
  context: DecisionContext,
): RunDecision {
  if (!run.blueprint) return refuse('not_a_blueprint', `${run.id} is a run of a workflow, which ends with finish`);
  const whyInvalid = earlyFailureOf(run, input) ? undefined : whyNotAdvance(run, input.to);
  if (whyInvalid) return refuse('invalid_transition', `${run.id} is ${run.phase}; ${whyInvalid}`);
  return enterPhase(run, input, context);
}

/**
 * The error of a run that fails straight to `terminated`. A run may skip phases in this way only before it executes.
 */
function earlyFailureOf({ phase }: RunRecord, { to, error }: PhaseTransition): FailureDetails | undefined {
  return to === 'terminated' && isPhaseBefore(phase, 'executing') ? error : undefined;
}

function whyNotAdvance({ phase, stepCount, stepsDone, error, verdict }: RunRecord, to: Phase): string | undefined {
  const next = nextPhase(phase);
  if (!next) return 'it has no further phase';
  if (to !== next) return `it can become ${next}, not ${to}`;

  if (to === 'executing' && stepCount === null) return 'it has no plan to execute';
  if (to === 'reflecting' && !error && stepsDone !== stepCount) {
    return `it has done ${stepsDone} of its ${stepCount} steps`;
  }
  if (to === 'persisted' && !verdict) return 'it has no reflection to persist';
  return undefined;
}

const enterPhase = holderOnly((run, transition: PhaseTransition) => emit(phaseChangeOf(run, transition), run.lease));

/** Each phase has an event of the same name. */
function phaseChangeOf(run: RunningRun, transition: PhaseTransition): RunChange {
  const { to, agentHash = 'unknown', inherits, memories = [] } = transition;
  const provenance = provenanceOf(run);
  if (to === 'loaded') return { name: to, data: { agentHash, memories, inherits } };
  if (to === 'persisted' && provenance) return { name: to, data: { memories, provenance } };
  if (to === 'terminated') return terminationOf(run, transition);
  // `whyNotAdvance` has ruled out every other case, and the events of these three phases have no data.
  return { name: to as 'planning' | 'executing' | 'reflecting', data: {} };
}

function terminationOf(run: RunningRun, transition: PhaseTransition): RunChange {
  const earlyFailure = earlyFailureOf(run, transition);
  const data = {
    from: run.phase,
    outcome: run.verdict?.outcome ?? 'failed',
    error: earlyFailure ? { phase: run.phase, step: null, ...earlyFailure } : (run.error ?? undefined),
    // Only a persistent run keeps its working memory for the agent's next run.
    working: run.persistent && !earlyFailure ? transition.working : undefined,
    output: run.verdict?.outcome === 'succeeded' ? transition.output : undefined,
  };
  return { name: 'terminated', data };
}
