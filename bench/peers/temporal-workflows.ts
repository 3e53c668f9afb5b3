import { condition, defineQuery, defineUpdate, proxyLocalActivities, setHandler } from '@temporalio/workflow';
import { fiveSteps, mayMove, type Move } from './work.ts';

/** Local activities are its quickest steps. They are recorded together, so a crash can repeat all five. */
const { add } = proxyLocalActivities<{ add: (count: number) => Promise<number> }>({ startToCloseTimeout: '1m' });

export function count(): Promise<number> {
  return fiveSteps(add);
}

export async function agent(): Promise<void> {
  const states = ['starting'];
  setHandler(defineQuery('history'), () => states.slice(1));
  setHandler(
    defineUpdate<boolean, [Move]>('transition'),
    (move) => mayMove(states.at(-1) ?? '', move) && states.push(move.to) > 0,
  );
  await condition(() => false);
}
