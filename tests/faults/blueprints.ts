import type { Blueprint } from '@wakeline/domain';

/** Each takes the output of the one before, and the first the run's own word. */
export const STEPS = ['first', 'ask', 'flaky', 'last'] as const;
/** The prompt; the others are programs. */
export const ASK = 'ask';
/** Its first attempt always fails. */
export const FLAKY = 'flaky';
/** In the gated blueprint, it waits for a person. */
export const GATE = 'last';
/** The key under which a run that succeeds remembers its last output. */
export const RESULT = 'result';

export const BLUEPRINTS = { open: chain('open', false), gated: chain('gated', true) };

function chain(id: string, approval: boolean): Blueprint {
  const outputOf = (step: string): string => `\${{ steps.${step}.output }}`;
  return {
    id,
    goal: 'Pass a word along',
    steps: [
      { id: 'first', skill: 'mark', input: '${{ context.word }}' },
      { id: ASK, skill: 'ask', input: outputOf('first') },
      { id: FLAKY, skill: 'stumble', input: outputOf(ASK), retries: 1, backoffMs: 100 },
      { id: GATE, skill: 'mark', input: outputOf(FLAKY), approval },
    ],
    remember: { [RESULT]: outputOf(GATE) },
  };
}
