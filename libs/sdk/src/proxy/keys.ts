import { hash, randomBytes } from 'node:crypto';
import { KEY_PREFIX, type key } from '@wakeline/domain';
import type { z } from 'zod';
import type { CallOptions } from '../client/api.js';
import type { ClientCalls } from '../client/client-calls.js';

const SECRET_BYTES = 32;

export function createProxyKey(): string {
  return KEY_PREFIX + randomBytes(SECRET_BYTES).toString('hex');
}

/**
 * Returns a new key to the model proxy, which works for as long as your lease on an agent lasts.
 *
 * @example
 * const { lease } = await agent.attach();
 * const apiKey = await issueProxyKey(client, { agent: agent.id, lease });
 */
export async function issueProxyKey(
  client: ClientCalls,
  grant: z.input<typeof key.commands.issue.input>,
  options?: CallOptions,
): Promise<string> {
  const secret = createProxyKey();
  await client.keys.issue(hash('sha256', secret), grant, options);
  return secret;
}
