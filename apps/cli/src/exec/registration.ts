import { isError } from '@wakeline/domain';
import type { AgentOptions, Client } from '@wakeline/sdk';

/** The time, beyond a holder's TTL, that Wakeline may need to notice that the holder's lease has expired. */
export const LEASE_EXPIRY_MARGIN_MS = 10_000;

export interface AgentRegistration {
  /** Empty for an agent that is not registered yet. */
  profile: Partial<AgentOptions>;
  /** The TTL of the agent's current lease, if another process holds the agent. */
  holderTtlMs?: number;
}

/**
 * Reads how an agent is registered, and closes the client. Registering again replaces the whole profile, so `exec` and
 * `work` start from this profile, in order to keep whatever their flags do not set.
 */
export async function readRegistration(client: Client, id: string, signal: AbortSignal): Promise<AgentRegistration> {
  try {
    const agent = await client.agents.get(id, {}, { signal });
    const { name, version, capabilities, labels, ephemeral, retireAfterMs } = agent;
    const profile = { name, version, capabilities, labels, ephemeral, retireAfterMs };
    return { profile, holderTtlMs: agent.lease?.ttlMs };
  } catch (error) {
    if (isError(error, 'not_found')) return { profile: {} };
    throw error;
  } finally {
    await client.close();
  }
}
