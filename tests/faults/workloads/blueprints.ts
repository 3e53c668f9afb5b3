// The blueprints of the fault suite's runs. The workloads publish them, and the checks know their steps from here.
import type { Blueprint } from '@wakeline/domain';

/** The step that calls the model. The other steps run programs. */
export const PROMPT_STEP = 'ask';
/** The step whose first attempt always fails. */
export const FLAKY_STEP = 'flaky';
/** The step that waits for a person's approval, in the gated blueprint only. */
export const APPROVAL_STEP = 'last';
/** The key of the memory in which a successful run keeps its last output. */
export const RESULT_MEMORY_KEY = 'result';
/** The `word` of every run that a schedule starts. */
export const SCHEDULED_WORD = 'tick';

/** The first step's input is the run's `word`, and each later step takes the output before it. */
export const BLUEPRINTS = {
  open: buildBlueprint('open', { approval: false }),
  gated: buildBlueprint('gated', { approval: true }),
  /** The schedules' runs have only one step, to keep the load light. */
  scheduled: {
    id: 'scheduled',
    goal: 'Mark a word',
    steps: [{ id: 'first', skill: 'mark', input: '${{ context.word }}' }],
    remember: { [RESULT_MEMORY_KEY]: '${{ steps.first.output }}' },
  } satisfies Blueprint,
};

/** The ids of a blueprint's steps, in order. */
export function stepsOf(blueprintId: string): string[] {
  const blueprint = Object.values(BLUEPRINTS).find(({ id }) => id === blueprintId);
  if (!blueprint?.steps) throw new Error(`The fault suite has no blueprint ${blueprintId}`);
  return blueprint.steps.map(({ id }) => id);
}

function buildBlueprint(id: string, { approval }: { approval: boolean }): Blueprint {
  const outputOf = (step: string): string => `\${{ steps.${step}.output }}`;
  return {
    id,
    goal: 'Pass a word along',
    steps: [
      { id: 'first', skill: 'mark', input: '${{ context.word }}' },
      { id: PROMPT_STEP, skill: 'ask', input: outputOf('first') },
      { id: FLAKY_STEP, skill: 'stumble', input: outputOf(PROMPT_STEP), retries: 1, backoffMs: 100 },
      { id: APPROVAL_STEP, skill: 'mark', input: outputOf(FLAKY_STEP), approval },
    ],
    remember: { [RESULT_MEMORY_KEY]: outputOf(APPROVAL_STEP) },
  };
}
