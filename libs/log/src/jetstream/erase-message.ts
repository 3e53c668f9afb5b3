import { setTimeout as sleep } from 'node:timers/promises';
import type { JetStreamAccess } from './access.js';
import { requireAllReplicas } from './replicas.js';

/** Overwrites a message of a stream on the disks of all its copies. It throws while a copy is down. */
export async function eraseMessage(
  client: JetStreamAccess,
  stream: string,
  seq: number,
  signal?: AbortSignal,
): Promise<void> {
  const { streams } = client.manager;
  await requireAllReplicas(client, stream, signal);

  const startMs = performance.now();
  try {
    await streams.deleteMessage(stream, seq, true);
  } catch (error) {
    // Another process may have erased the same message, so the failure counts only if the message is still there.
    if (await streams.getMessage(stream, { seq })) throw error;
  }

  // The server holds up appends while it erases. Pausing for as long again leaves appends at least half of the server's time.
  await sleep(performance.now() - startMs, undefined, { signal });
}
