// The workflows of the Temporal peer, which Temporal runs in its sandbox. `temporal.ts` starts them by name.
import { condition, defineQuery, defineUpdate, proxyLocalActivities, setHandler } from '@temporalio/workflow';
import { runFiveSteps, isAllowedTransition, type Transition } from './workload.ts';

/** Local activities are Temporal's quickest steps. They are recorded together, so a crash can repeat all five. */
const { add } = proxyLocalActivities<{ add: (count: number) => Promise<number> }>({ startToCloseTimeout: '1m' });

export function count(): Promise<number> {
  return runFiveSteps(add);
}

/** One agent. The workflow never ends, and takes each transition as an update. */
export async function agent(): Promise<void> {
  const states = ['starting'];
  setHandler(defineQuery('history'), () => states.slice(1));
  setHandler(defineUpdate<boolean, [Transition]>('transition'), (transition) => {
    const isAllowed = isAllowedTransition(states.at(-1) ?? '', transition);
    if (isAllowed) states.push(transition.to);
    return isAllowed;
  });
  await condition(() => false);
}
