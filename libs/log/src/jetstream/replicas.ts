import { setTimeout as sleep } from 'node:timers/promises';
import type { PeerInfo } from '@nats-io/jetstream';
import type { JetStreamAccess } from './access.js';

/** Long enough for an idle leader, which has contact with each follower once a second. */
const TIMEOUT_MS = 2500;
const POLL_MS = 20;
const NANOS_PER_MS = 1e6;

/**
 * Throws unless every node that has a copy of the stream is up. Call it before an erase. A node that misses an erase
 * may catch up from a Raft snapshot, which only marks the message as deleted. The message's bytes then stay on that
 * node's disk, where no later erase can reach them.
 */
export async function requireAllReplicas(client: JetStreamAccess, stream: string, signal?: AbortSignal): Promise<void> {
  if (!client.nats.info?.cluster) return;
  const startMs = performance.now();
  for (;;) {
    const waitedMs = performance.now() - startMs;
    const { cluster } = await client.manager.streams.info(stream);
    if (!cluster?.leader) throw new Error(`The stream ${stream} has no leader`);
    const absentPeer = cluster.replicas?.find((peer) => !isPresent(peer, waitedMs));
    if (!absentPeer) return;
    if (waitedMs > TIMEOUT_MS) throw new Error(`Nothing is erased until the NATS node ${absentPeer.name} is back`);
    await sleep(POLL_MS, undefined, { signal });
  }
}

/**
 * On a busy stream a follower may never be caught up, so it is enough that the leader had contact with it during the
 * wait.
 */
function isPresent({ current, offline, active }: PeerInfo, waitedMs: number): boolean {
  if (offline) return false;
  // `active` is the time since the peer's last message, but it is also 0 for a peer that has never sent one.
  const silentMs = active > 0 ? active / NANOS_PER_MS : Infinity;
  return current || silentMs < waitedMs;
}
