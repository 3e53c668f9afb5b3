import { hostname } from 'node:os';
import { atRest, isError, type AgentSummary } from '@wakeline/domain';
import type { Client, ClientOptions } from '../client/client.js';
import { pause } from '../waiting.js';
import type { Profile } from './options.js';
import type { Reporter } from './reporter.js';

const POLL_MS = 500;

export interface AttachOptions extends ClientOptions {
  /** One to share with other agents, in place of a connection of its own. It is left open. */
  client?: Client | undefined;
  /** The lease ends after this much silence. 10 s by default. */
  ttlMs?: number | undefined;
  /** How long to wait for another holder's lease to end. By default a held agent is refused at once. */
  waitMs?: number | undefined;
  signal?: AbortSignal | undefined;
}

export interface Grant {
  lease: string;
  ttlMs: number;
  position: number;
  entity: AgentSummary;
}

interface Claimant {
  id: string;
  profile: Profile;
  idle: boolean;
  reporter: Reporter;
}

/** How a lease names its holder. */
export function processName(): string {
  return `${hostname().slice(0, 200)}:${process.pid}`;
}

/** Takes the lease and then registers, so that a process that is refused has changed nothing. */
export async function acquire(client: Client, claimant: Claimant, options: AttachOptions): Promise<Grant> {
  const { id, profile, idle } = claimant;
  const { signal } = options;
  // Another name is refused whoever holds the agent, so that refusal can come before the lease does.
  const known = await client.agents.get(id, {}, { signal, retryMs: 0 }).catch(() => undefined);
  if (known && known.name !== profile.name) await client.agents.register(id, profile, { signal });
  const { lease, ttlMs, entity } = await takeLease(client, claimant, options);
  try {
    const abandoned = idle && entity.order?.verb !== 'start' && entity.order?.verb !== 'stop';
    if (!atRest(entity.state) && entity.name === profile.name && (abandoned || entity.version !== profile.version)) {
      const reason = `it was left ${entity.state} by a process that no longer holds it`;
      await client.agents.transition(id, { to: 'failed', reason, lease }, { signal });
    }
    return { ...(await client.agents.register(id, profile, { signal })), lease, ttlMs };
  } catch (error) {
    await client.agents.detach(id, { lease }, { retryMs: 0 }).catch(() => undefined);
    throw error;
  }
}

async function takeLease(client: Client, { id, profile, reporter }: Claimant, options: AttachOptions): Promise<Grant> {
  const { ttlMs, signal, waitMs = 0 } = options;
  // Only refusals count as waiting. An outage doesn't, since the other lease doesn't run down during one.
  for (let waitedMs = 0; ;) {
    try {
      return await client.agents.attach(id, { ttlMs, holder: processName() }, { signal });
    } catch (error) {
      if (isError(error, 'not_found') || isError(error, 'retired')) {
        await client.agents.register(id, profile, { signal });
        continue;
      }
      if (!isError(error, 'lease_held') || waitedMs >= waitMs) throw error;
      if (waitedMs === 0) reporter.log('warn', 'waiting for lease', error);
      await pause(POLL_MS, signal);
      waitedMs += POLL_MS;
    }
  }
}
