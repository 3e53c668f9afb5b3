import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from './client.js';
import { requireAllReplicas } from './replicas.js';

/** Overwrites a message on disk. Another process may be erasing the same one. */
export async function eraseMessage(client: Client, stream: string, seq: number, signal?: AbortSignal): Promise<void> {
  const { streams } = client.manager;
  await requireAllReplicas(client, stream, signal);
  const beganMs = performance.now();
  await streams.deleteMessage(stream, seq, true).catch(async (error: unknown) => {
    if (await streams.getMessage(stream, { seq })) throw error;
  });
  // The server holds up appends while it erases, so they get at least half of its time.
  await sleep(performance.now() - beganMs, undefined, { signal });
}
