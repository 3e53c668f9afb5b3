import { setTimeout as sleep } from 'node:timers/promises';
import type { PeerInfo } from '@nats-io/jetstream';
import type { Client } from './client.js';

/** An idle leader hears from each follower once a second. */
const TIMEOUT_MS = 2500;
const POLL_MS = 20;

/**
 * Throws unless every node that has a copy of the stream is there. A node that misses an erase may catch up from a snapshot,
 * which only marks the message as deleted. Its bytes then stay on that node's disk, where no later erase can reach them.
 */
export async function requireAllReplicas(client: Client, stream: string, signal?: AbortSignal): Promise<void> {
  if (!client.nats.info?.cluster) return;
  const beganMs = performance.now();
  for (;;) {
    const waitedMs = performance.now() - beganMs;
    const { cluster } = await client.manager.streams.info(stream);
    if (!cluster?.leader) throw new Error(`The stream ${stream} has no leader`);
    const absent = cluster.replicas?.find((peer) => !isPresent(peer, waitedMs));
    if (!absent) return;
    if (waitedMs > TIMEOUT_MS) throw new Error(`Nothing is erased until the NATS node ${absent.name} is back`);
    await sleep(POLL_MS, undefined, { signal });
  }
}

/** On a busy stream a follower may never be level, so it is enough that the leader has heard from it during the wait. */
function isPresent({ current, offline, active }: PeerInfo, waitedMs: number): boolean {
  if (offline) return false;
  // An `active` of 0 stands for a peer that was never heard.
  const silentMs = active > 0 ? active / 1e6 : Infinity;
  return current || silentMs < waitedMs;
}
