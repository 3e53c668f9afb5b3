import { isError } from '@wakeline/domain';
import type { AgentOptions, Client, Logger } from '@wakeline/sdk';
import { pino } from 'pino';
import { noteLine } from '../output.js';
import { stderrRelay } from '../relay.js';

/** Long enough for the sweeper to notice that a predecessor's term is over. */
export const WAIT_MARGIN_MS = 10_000;

export const note = (message: string): void => void stderrRelay.write(noteLine(message));

/** What is registered already stands, wherever no flag says otherwise. */
export async function registered(
  client: Client,
  id: string,
  signal: AbortSignal,
): Promise<{ profile: Partial<AgentOptions>; heldMs?: number }> {
  try {
    const { name, version, capabilities, labels, ephemeral, retireAfterMs, lease } = await client.agents.get(
      id,
      {},
      { signal },
    );
    return { profile: { name, version, capabilities, labels, ephemeral, retireAfterMs }, heldMs: lease?.ttlMs };
  } catch (error) {
    if (isError(error, 'not_found')) return { profile: {} };
    throw error;
  } finally {
    await client.close();
  }
}

/** With `--json` the agent's own structured lines; otherwise only its warnings, as plain notes. */
export function loggerFor(id: string, { json, quiet }: { json?: boolean; quiet?: boolean }): Logger {
  if (json) return pino({}, { write: (line) => void stderrRelay.write(line) });
  const ignore = (): void => undefined;
  const warn = ({ error }: { error?: string }, message: string): void =>
    note(`${id} ${message.replace('lifecycle: ', '')}${error ? `: ${error}` : ''}`);
  return {
    info: ignore,
    warn: quiet ? ignore : warn,
    error: (fields, message) => (quiet || message.includes('failed to') ? undefined : warn(fields, message)),
  };
}
