// The requests that the clients of blueprints and the clients of workflows both make.
import { setTimeout as sleep } from 'node:timers/promises';
import { isError, type RunSummary } from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';

const POLL_EVERY_MS = 300;
/** How long a client retries a request, and how long it waits for a run to move on. */
export const RUN_TIMEOUT_MS = 120_000;

/** Returns false if the run had already ended. */
export async function tryToCancel({ runs }: Client, id: string): Promise<boolean> {
  try {
    await runs.cancel(id, {});
    return true;
  } catch (error) {
    if (isError(error, 'invalid_transition')) return false;
    throw error;
  }
}

/** Polls less often than `until` does, to keep the load light. */
export async function waitForRun(
  { runs }: Client,
  id: string,
  isWanted: (run: RunSummary) => boolean,
  timeoutMs = RUN_TIMEOUT_MS,
): Promise<RunSummary> {
  const deadlineMs = performance.now() + timeoutMs;
  for (;;) {
    const run = await runs.get(id);
    if (isWanted(run)) return run;
    if (performance.now() > deadlineMs) throw new Error(`the run is still ${run.state}, in the phase ${run.phase}`);
    await sleep(POLL_EVERY_MS);
  }
}

export function hasEnded({ state }: RunSummary): boolean {
  return state === 'ended';
}

export function asksOrHasEnded(run: RunSummary): boolean {
  return run.question !== null || hasEnded(run);
}
