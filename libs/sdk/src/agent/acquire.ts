import { hostname } from 'node:os';
import { atRest, isError, type AgentSummary, type WhenCutOff } from '@wakeline/domain';
import { takeLock, type Lock } from '@wakeline/process';
import type { Client, ClientOptions } from '../client/client.js';
import { pause } from '../waiting.js';
import type { Profile } from './options.js';
import { Predecessor } from './predecessor.js';
import type { Reporter } from './reporter.js';

const POLL_MS = 500;
const MAX_HOST_CHARS = 200;

export interface AttachOptions extends ClientOptions {
  /** One to share with other agents, in place of a connection of its own. It is left open. */
  client?: Client | undefined;
  /** The lease ends after this much silence. 10 s by default. */
  ttlMs?: number | undefined;
  /** How long to wait for another holder's lease, and then its work, to end. By default it is refused at once. */
  waitMs?: number | undefined;
  /** Attach even though a holder on another host, which has lost its lease, may still be at work. */
  takeOver?: boolean | undefined;
  /** With `freeze`, `onPause` runs before the lease can end, so no successor waits for an operator. By default work runs on. */
  whenCutOff?: WhenCutOff | undefined;
  /** @internal In place of `waitMs`, for a holder that has lost its lease. */
  waitForLostHolderMs?: number | undefined;
  /** @internal Wakeline checks each write of this holder's work against a lease, so a successor need not wait for it. */
  isFenced?: boolean | undefined;
  signal?: AbortSignal | undefined;
}

export interface Grant {
  lease: string;
  ttlMs: number;
  fence: number;
  /** The reading of `performance.now()` at which the lease was asked for. */
  askedMs: number;
  /** @internal A holder whose work is fenced has none. */
  lock: Lock | undefined;
  position: number;
  entity: AgentSummary;
}

interface Claimant {
  id: string;
  profile: Profile;
  idle: boolean;
  reporter: Reporter;
}

/** A pod's own host name may be cut short, so its manifest can give the whole name as HOSTNAME. */
export function hostName(): string {
  return process.env.HOSTNAME?.trim() || hostname();
}

/** How a lease names its holder. */
export function processName(): string {
  return `${hostName().slice(0, MAX_HOST_CHARS)}:${process.pid}`;
}

/** Takes the lease and then registers, so that a process that is refused has changed nothing. */
export async function acquire(client: Client, claimant: Claimant, options: AttachOptions): Promise<Grant> {
  const { id, profile, idle } = claimant;
  const { signal } = options;
  // Another name is refused whoever holds the agent, so that refusal can come before the lease does.
  const known = await client.agents.get(id, {}, { signal, retryMs: 0 }).catch(() => undefined);
  if (known && known.name !== profile.name) await client.agents.register(id, profile, { signal });
  const lock = options.isFenced ? undefined : await takeLock();
  const grant = await takeLease(client, claimant, lock, options).catch((error: unknown) => {
    lock?.discard();
    throw error;
  });
  const { lease, entity } = grant;
  try {
    const abandoned = idle && entity.order?.verb !== 'start' && entity.order?.verb !== 'stop';
    if (!atRest(entity.state) && entity.name === profile.name && (abandoned || entity.version !== profile.version)) {
      const reason = `it was left ${entity.state} by a process that no longer holds it`;
      await client.agents.transition(id, { to: 'failed', reason, lease }, { signal });
    }
    return { ...grant, ...(await client.agents.register(id, profile, { signal })) };
  } catch (error) {
    lock?.release();
    await client.agents.detach(id, { lease }, { retryMs: 0 }).then(
      () => lock?.discard(),
      // The lease is left to expire.
      () => undefined,
    );
    throw error;
  }
}

async function takeLease(
  client: Client,
  claimant: Claimant,
  lock: Lock | undefined,
  options: AttachOptions,
): Promise<Grant> {
  const { id, profile, reporter } = claimant;
  const { ttlMs, signal, takeOver, whenCutOff, waitMs = 0, waitForLostHolderMs = waitMs } = options;
  const holder = processName();
  const host = lock && hostName().slice(0, MAX_HOST_CHARS);
  const terms = { ttlMs, holder, host, lock: lock?.name, whenCutOff, takeOver };
  const predecessor = new Predecessor(client, { id, holder, host, takeOver, reporter });
  // The wait for a lost holder counts from the first try, so that `waitMs` is a limit on both waits together.
  // Only refusals count as waiting. An outage doesn't, since the other lease doesn't run down during one.
  let waitedMs = 0;
  let waitedForLeaseMs = 0;
  for (;;) {
    try {
      const askedMs = performance.now();
      const reply = await client.agents.attach(id, { ...terms, replaces: predecessor.goneLease }, { signal });
      return { ...reply, askedMs, lock };
    } catch (error) {
      if (isError(error, 'not_found') || isError(error, 'retired')) {
        await client.agents.register(id, profile, { signal });
        continue;
      }
      if (isError(error, 'holder_may_run')) {
        const leftMs = Math.max(0, waitForLostHolderMs - waitedMs);
        const obstacle = await predecessor.obstacle(error, leftMs, signal);
        if (!obstacle) continue;
        if (leftMs === 0) throw obstacle;
      } else {
        if (!isError(error, 'lease_held') || waitedForLeaseMs >= waitMs) throw error;
        if (waitedForLeaseMs === 0) reporter.log('warn', 'waiting for lease', error);
        waitedForLeaseMs += POLL_MS;
      }
      await pause(POLL_MS, signal);
      waitedMs += POLL_MS;
    }
  }
}
