import { hostname } from 'node:os';
import { atRest, DEFAULT_ORDER_MS, Id, isError, Register, validate } from '@wakeline/domain';
import { Client, serveProbes, type AgentOptions, type Logger } from '@wakeline/sdk';
import { pino } from 'pino';
import { outageNotice } from '../api/connect.js';
import type { Shared } from '../flags.js';
import { noteLine } from '../output.js';
import { aborted, stopSignal } from '../signals.js';
import { idFromHost } from './identity.js';
import type { RestartPolicy } from './restarts.js';
import { writeStderr } from './stderr.js';
import { Supervisor } from './supervisor.js';

/** Long enough for the sweeper to notice that a predecessor's term is over. */
const WAIT_MARGIN_MS = 10_000;
/** How long the program's outcome is worth waiting out an outage for. */
const LAST_REPORT_MS = 60_000;

const note = (message: string): void => void writeStderr(noteLine(message));

export interface ExecOptions extends Shared, RestartPolicy {
  id?: string;
  profile: Partial<AgentOptions>;
  graceMs: number;
  ttlMs: number;
  waitMs?: number;
  probePort?: number;
  probeHost?: string;
  /** Drop the program's output and our own notes. */
  quiet?: boolean;
}

/** Supervises a program until it ends for good or the signal aborts, and returns the code to exit with. */
export async function exec(argv: string[], options: ExecOptions, signal = stopSignal()): Promise<number> {
  const { url, token, ttlMs, quiet, probePort } = options;
  const id = validate(Id, options.id ?? idFromHost(process.env.HOSTNAME || hostname()), '--id');
  const defaults = { name: id, version: '0.0.0' };
  validate(Register, { ...defaults, ...options.profile });
  const reach = { url, token, retryMs: Infinity, onRetry: quiet ? undefined : outageNotice(note) };
  const group = {
    stdio: quiet ? 'ignore' : 'inherit',
    env: { ...process.env, WAKELINE_AGENT_ID: id },
    onStderr: quiet ? undefined : writeStderr,
  } as const;
  if (options.graceMs >= DEFAULT_ORDER_MS)
    note(
      `an order to stop ends the grace after its own --timeout-ms, which is ${DEFAULT_ORDER_MS / 1000} s by default`,
    );
  const supervise = (profile: Partial<AgentOptions>): Supervisor =>
    new Supervisor(
      argv,
      { id, ...defaults, ...profile, ...options.profile, logger: loggerFor(id, options) },
      { ...options, group },
    );

  // Probes answer from the first moment, so that a pod isn't killed for waiting on Wakeline.
  let supervisor = supervise({});
  if (probePort)
    await serveProbes((check) => supervisor.agent.health(check), { port: probePort, host: options.probeHost });

  try {
    const { profile, heldMs } = await registered(new Client(reach), id, signal);
    supervisor = supervise(profile);
    const { agent } = supervisor;
    if (!quiet && !options.json) agent.onStateChange((_, to) => note(`${id} is ${to}${suffix(agent.info().reason)}`));
    const waitMs = options.waitMs ?? (heldMs ?? ttlMs) + WAIT_MARGIN_MS;
    const attachment = await agent.attach({ ...reach, onRetry: undefined, ttlMs, waitMs, signal });

    const { standingOrder } = attachment;
    if (standingOrder === 'stop' && !quiet)
      note(`${id} was ordered to stop, and waits for \`wakeline agent start ${id}\``);
    if (standingOrder !== 'stop' && atRest(agent.state)) void supervisor.bringUp(standingOrder === 'pause');

    const end = await Promise.race([supervisor.finished, attachment.closed, aborted(signal)]);
    await supervisor.leave(`its supervisor got ${String(signal.reason)}`);
    if (typeof end === 'number')
      await Promise.race([attachment.detach({ timeoutMs: LAST_REPORT_MS }), aborted(signal)]);
    await attachment.detach();
    return typeof end === 'number' ? end : end ? 1 : 0;
  } catch (error) {
    if (signal.aborted) return 0;
    throw error;
  } finally {
    await writeStderr('');
  }
}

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
export function loggerFor(id: string, { json, quiet }: Pick<ExecOptions, 'json' | 'quiet'>): Logger {
  if (json) return pino({}, { write: (line) => void writeStderr(line) });
  const ignore = (): void => undefined;
  const warn = ({ error }: { error?: string }, message: string): void =>
    note(`${id} ${message.replace('lifecycle: ', '')}${error ? `: ${error}` : ''}`);
  return {
    info: ignore,
    warn: quiet ? ignore : warn,
    error: (fields, message) => (quiet || message.includes('failed to') ? undefined : warn(fields, message)),
  };
}

/** The program's stderr has been shown already. */
function suffix(reason: string | null): string {
  return reason ? ` (${reason.replace(/(exit code \d+|killed by SIG\w+): .*/s, '$1')})` : '';
}
