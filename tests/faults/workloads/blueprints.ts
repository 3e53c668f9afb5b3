// The blueprints of the fault suite's runs. The run workload publishes them, and the checks know their steps from here.
import type { Blueprint } from '@wakeline/domain';

/** The steps in order. The first step's input is the run's `word`, and each later step takes the output before it. */
export const STEPS = ['first', 'ask', 'flaky', 'last'] as const;
/** The step that calls the model. The other steps run programs. */
export const PROMPT_STEP = 'ask';
/** The step whose first attempt always fails. */
export const FLAKY_STEP = 'flaky';
/** The step that waits for a person's approval, in the gated blueprint only. */
export const APPROVAL_STEP = 'last';
/** The key of the memory in which a successful run keeps its last output. */
export const RESULT_MEMORY_KEY = 'result';

export const BLUEPRINTS = {
  open: buildBlueprint('open', { approval: false }),
  gated: buildBlueprint('gated', { approval: true }),
};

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
