// What every peer is asked to do. Temporal bundles this file into its sandbox, so it imports nothing.

export interface Move {
  from: string;
  to: string;
}

const NEXT: Record<string, string[]> = {
  starting: ['running'],
  running: ['paused', 'stopping'],
  paused: ['running'],
  stopping: ['stopped'],
  stopped: ['starting'],
};

export function mayMove(state: string, { from, to }: Move): boolean {
  return state === from && (NEXT[from]?.includes(to) ?? false);
}

/** A run: five steps, each of which adds one to what the last gave. `durably` is how a peer records one. */
export async function fiveSteps(durably: (count: number) => Promise<number>): Promise<number> {
  let count = 0;
  for (let step = 0; step < 5; step++) count = await durably(count);
  return count;
}
