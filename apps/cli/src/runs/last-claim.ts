import { eventType, run, type RunData } from '@wakeline/domain';
import { truncatedHostName, type Client } from '@wakeline/sdk';

export interface RunClaim {
  isOnThisHost: boolean;
  /** The id of the worker's process, on the worker's own host. */
  pid: number;
  ttlMs: number;
}

/** Finds out which worker's process claimed a run last. Returns `undefined` if none ever has. */
export async function readLastClaim(client: Client, runId: string): Promise<RunClaim | undefined> {
  const claim = await readLastEventData(client, runId, 'claimed');
  if (!claim) return undefined;
  // A worker's name begins with `host:pid`.
  const [host, pid] = claim.worker.split(':');
  return { isOnThisHost: host === truncatedHostName(), pid: Number(pid), ttlMs: claim.ttlMs };
}

/** Whether a process other than this one has the id on this host. */
export function isOtherLiveProcess(pid: number): boolean {
  if (pid === process.pid) return false;
  try {
    // The signal 0 only tests whether the process exists.
    process.kill(pid, 0);
    return true;
  } catch (error) {
    // EPERM means that the process exists, and belongs to another user.
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

export async function readLastEventData<Name extends 'initialized' | 'claimed'>(
  client: Client,
  runId: string,
  name: Name,
): Promise<RunData<Name> | undefined> {
  const { items } = await client.runs.events(runId, { type: eventType(run.name, name), newestFirst: true, limit: 1 });
  return items[0]?.event.data as RunData<Name> | undefined;
}
