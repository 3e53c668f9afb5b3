import { isAtRest, isError, type AgentSummary } from '@wakeline/domain';
import { takeLock, type Lock } from '@wakeline/process';
import type { Client } from '../client/client.js';
import { sleep } from '../waiting.js';
import type { AttachOptions } from './attach-options.js';
import { LostHolderCheck } from './lost-holder-check.js';
import type { AgentProfile } from './options.js';
import { processName, truncatedHostName } from './process-name.js';
import type { AgentTelemetry } from './telemetry.js';

const RETRY_INTERVAL_MS = 500;

/** The lease on an agent that Wakeline has granted to this process. */
export interface AgentLeaseGrant {
  /** The id of the lease. */
  lease: string;
  ttlMs: number;
  /** A number that is higher for each new lease on the agent, so that a store can refuse an earlier holder's writes. */
  fence: number;
  /** The reading of `performance.now()` at which the lease was requested. */
  requestedAtMs: number;
  /** @internal Shows a successor on this host whether this process still lives. A fenced holder needs no lock. */
  lock: Lock | undefined;
  /** The position in the log at which the agent was as `entity` shows it. */
  position: number;
  entity: AgentSummary;
}

/** The agent in this process that wants the lease. */
interface LocalAgent {
  id: string;
  profile: AgentProfile;
  /** Whether its state here is unknown, stopped or failed. */
  isAtRest: boolean;
  telemetry: AgentTelemetry;
}

/**
 * Makes this process the holder of an agent, as the first half of `agent.attach()`. The lease comes before the
 * registration, so that a process that is refused the lease has not overwritten the real holder's profile.
 */
export async function acquireLease(
  client: Client,
  agent: LocalAgent,
  options: AttachOptions,
): Promise<AgentLeaseGrant> {
  const { id, profile } = agent;
  const { signal } = options;

  // An agent's name never changes. If the name differs, `register` throws that refusal before any wait for the lease.
  const registered = await client.agents.get(id, {}, { signal, retryMs: 0 }).catch(() => undefined);
  if (registered && registered.name !== profile.name) await client.agents.register(id, profile, { signal });

  const lock = options.isFenced ? undefined : await takeLock();
  const grant = await waitForLease(client, agent, lock, options).catch((error: unknown) => {
    lock?.discard();
    throw error;
  });

  const { lease, entity } = grant;
  try {
    if (shouldFailLeftoverState(entity, agent)) {
      const reason = `it was left ${entity.state} by a process that no longer holds it`;
      await client.agents.transition(id, { to: 'failed', reason, lease }, { signal });
    }
    const registration = await client.agents.register(id, profile, { signal });
    return { ...grant, ...registration };
  } catch (error) {
    await giveUpLease(client, id, grant);
    throw error;
  }
}

/**
 * An earlier process may have left the agent active in the log. That state is wrong if nothing runs here and no open
 * order explains it. It is also in the way of a new version, which can be registered only while the agent is at rest.
 */
function shouldFailLeftoverState(logged: AgentSummary, local: LocalAgent): boolean {
  if (isAtRest(logged.state) || logged.name !== local.profile.name) return false;

  const hasOrderToStartOrStop = logged.order?.verb === 'start' || logged.order?.verb === 'stop';
  const isAbandoned = local.isAtRest && !hasOrderToStartOrStop;
  return isAbandoned || logged.version !== local.profile.version;
}

/** The lock is released at once. It is discarded only after the detach, when no successor will ask about it. */
async function giveUpLease(client: Client, id: string, { lease, lock }: AgentLeaseGrant): Promise<void> {
  lock?.release();
  await client.agents.detach(id, { lease }, { retryMs: 0 }).then(
    () => lock?.discard(),
    // The lease is left to expire.
    () => undefined,
  );
}

/** Requests the lease until it is granted, or until the time that the options allow for waiting is over. */
async function waitForLease(
  client: Client,
  { id, profile, telemetry }: LocalAgent,
  lock: Lock | undefined,
  options: AttachOptions,
): Promise<AgentLeaseGrant> {
  const { ttlMs, signal, takeOver, whenCutOff, waitMs = 0, waitForLostHolderMs = waitMs } = options;
  const holder = processName();
  const host = lock ? truncatedHostName() : undefined;
  const terms = { ttlMs, holder, host, lock: lock?.name, whenCutOff, takeOver };
  const lostHolder = new LostHolderCheck(client, { id, holder, host, takeOver, telemetry });

  // The wait for a lost holder counts from the first attempt, so that `waitMs` limits both waits together.
  // Only refusals count as waiting. An outage doesn't count, because the other lease doesn't run down during an outage.
  let totalWaitedMs = 0;
  let waitedForLeaseMs = 0;
  for (;;) {
    try {
      const requestedAtMs = performance.now();
      const reply = await client.agents.attach(id, { ...terms, replaces: lostHolder.replaceableLease }, { signal });
      return { ...reply, requestedAtMs, lock };
    } catch (error) {
      // Wakeline grants a lease only on an agent that is registered, and not retired.
      if (isError(error, 'not_found') || isError(error, 'retired')) {
        await client.agents.register(id, profile, { signal });
        continue;
      }

      // The agent has a lost holder: a process whose lease has ended, but which may still be working.
      if (isError(error, 'holder_may_run')) {
        const remainingMs = Math.max(0, waitForLostHolderMs - totalWaitedMs);
        const reasonToWait = await lostHolder.findReasonToWait(error, remainingMs, signal);
        if (!reasonToWait) continue;
        if (remainingMs === 0) throw reasonToWait;
      } else {
        if (!isError(error, 'lease_held') || waitedForLeaseMs >= waitMs) throw error;
        if (waitedForLeaseMs === 0) telemetry.log('warn', 'waiting for lease', error);
        waitedForLeaseMs += RETRY_INTERVAL_MS;
      }

      await sleep(RETRY_INTERVAL_MS, signal);
      totalWaitedMs += RETRY_INTERVAL_MS;
    }
  }
}
