import type { HistoryItem, RunData } from 'wakeline/browser';

/** Something that a run waits for, or has waited for. */
export interface Wait extends RunData<'awaited'> {
  since: string;
  /** The child's run, once the child has been started. */
  child?: string;
  /** How the wait ended. A wait is `cancelled` if the run stopped waiting before there was a result. */
  end?: { at: string; status: 'succeeded' | 'failed' | 'cancelled'; result?: RunData<'resolved'> };
}

/** All of a run's waits, oldest first. They come from its events, because the query `waits` has only the open ones. */
export function waitsOf(history: HistoryItem[]): Wait[] {
  const waits = new Map<string, Wait>();
  for (const { event } of history) {
    if (event.type === 'wakeline.run.awaited.v1') {
      const data = event.data as RunData<'awaited'>;
      waits.set(data.step, { ...data, since: event.time });
    } else if (event.type === 'wakeline.run.dispatched.v1') {
      const { step, child } = event.data as RunData<'dispatched'>;
      const wait = waits.get(step);
      if (wait) wait.child = child;
    } else if (event.type === 'wakeline.run.resolved.v1') {
      const result = event.data as RunData<'resolved'>;
      const wait = waits.get(result.step);
      if (wait) wait.end ??= { at: event.time, status: statusOf(result), result };
    } else if (event.type === 'wakeline.run.unwinding.v1') {
      // A run that unwinds still waits for its children, until they have been cancelled.
      const waitsButChildren = [...waits.values()].filter(({ kind }) => kind !== 'child');
      cancelOpenWaits(waitsButChildren, event.time);
    } else if (event.type === 'wakeline.run.terminated.v1') {
      cancelOpenWaits([...waits.values()], event.time);
    }
  }
  return [...waits.values()];
}

function statusOf({ error }: RunData<'resolved'>): 'succeeded' | 'failed' | 'cancelled' {
  if (!error) return 'succeeded';
  return error.reason === 'child_cancelled' ? 'cancelled' : 'failed';
}

function cancelOpenWaits(waits: Wait[], at: string): void {
  for (const wait of waits) wait.end ??= { at, status: 'cancelled' };
}

/** What is waited for, in words that can follow "Waits for". */
export function describeWait({ kind, signal }: Pick<Wait, 'kind' | 'signal'>): string {
  if (kind === 'signal') return `the signal ${signal}`;
  return { sleep: 'a sleep to end', approval: 'a person', child: 'a child' }[kind];
}
