import type { CallSummary } from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';
import { until } from '../../support/index.js';

type Filter = Parameters<Client['calls']['list']>[0];

/** Waits until this many calls match and none of them is open, and returns them, oldest first. */
export function endedCalls(client: Client, filter: Filter, count: number): Promise<CallSummary[]> {
  return until(async () => {
    const { items } = await client.calls.list({ ...filter, limit: 1000 });
    return items.length >= count && items.every(({ outcome }) => outcome) ? items.reverse() : undefined;
  });
}

export function costOf(calls: CallSummary[]): number {
  return calls.reduce((sum, { costUsd }) => sum + (costUsd ?? 0), 0);
}
