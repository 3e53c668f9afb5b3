// The logic that every peer of `npm run bench:peers` runs.
// Temporal bundles this file into its sandbox, so it imports nothing.

export interface Transition {
  from: string;
  to: string;
}

const NEXT_STATES: Record<string, string[]> = {
  starting: ['running'],
  running: ['paused', 'stopping'],
  paused: ['running'],
  stopping: ['stopped'],
  stopped: ['starting'],
};

export function isAllowedTransition(state: string, { from, to }: Transition): boolean {
  return state === from && (NEXT_STATES[from]?.includes(to) ?? false);
}

/**
 * A run of five steps, each of which adds one to the count. `addOneDurably` is the peer's way to run and record a step.
 */
export async function runFiveSteps(addOneDurably: (count: number) => Promise<number>): Promise<number> {
  let count = 0;
  for (let step = 0; step < 5; step++) count = await addOneDurably(count);
  return count;
}
