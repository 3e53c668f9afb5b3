import { atRest, DEFAULT_ORDER_MS, Id, Register, validate, type WhenCutOff } from '@wakeline/domain';
import { Client, hostName, serveProbes, type AgentOptions } from '@wakeline/sdk';
import { outageNotice } from '../api/connect.js';
import type { Shared } from '../flags.js';
import { aborted, stopSignal } from '../signals.js';
import { forwardSignals } from './forward-signals.js';
import { loggerFor, note, registered, WAIT_MARGIN_MS } from './holder.js';
import { idFromHost } from './identity.js';
import type { RestartPolicy } from './restarts.js';
import { ownStreams } from './streams.js';
import { Supervisor } from './supervisor.js';

/** How long the program's outcome is worth waiting out an outage for. */
const LAST_REPORT_MS = 60_000;

export interface ExecOptions extends Shared, RestartPolicy {
  id?: string;
  profile: Partial<AgentOptions>;
  graceMs: number;
  ttlMs: number;
  waitMs?: number;
  takeOver?: boolean;
  whenCutOff?: WhenCutOff;
  probePort?: number;
  probeHost?: string;
  /** The program is one of several in this process. It gets no streams or signals, and our own notes are dropped. */
  quiet?: boolean;
}

/** Supervises a program until it ends for good or the signal aborts, and returns the code to exit with. */
export async function exec(
  argv: string[],
  options: ExecOptions,
  signal = stopSignal({ stopsOnQuit: false }),
): Promise<number> {
  const { url, token, ttlMs, quiet, probePort, takeOver, whenCutOff } = options;
  const id = validate(Id, options.id ?? idFromHost(hostName()), '--id');
  const defaults = { name: id, version: '0.0.0' };
  validate(Register, { ...defaults, ...options.profile });
  const reach = { url, token, retryMs: Infinity, onRetry: quiet ? undefined : outageNotice(note) };
  const program = quiet ? {} : ownStreams();
  if (options.graceMs >= DEFAULT_ORDER_MS)
    note(
      `an order to stop ends the grace after its own --timeout-ms, which is ${DEFAULT_ORDER_MS / 1000} s by default`,
    );
  const supervise = (profile: Partial<AgentOptions>): Supervisor =>
    new Supervisor(
      argv,
      { id, ...defaults, ...profile, ...options.profile, logger: loggerFor(id, options) },
      { ...options, program },
    );

  // Probes answer from the first moment, so that a pod isn't killed for waiting on Wakeline.
  let supervisor = supervise({});
  if (!quiet) forwardSignals(() => supervisor.program);
  if (probePort)
    await serveProbes((check) => supervisor.agent.health(check), { port: probePort, host: options.probeHost });

  try {
    const { profile, heldMs } = await registered(new Client(reach), id, signal);
    supervisor = supervise(profile);
    const { agent } = supervisor;
    if (!quiet && !options.json) agent.onStateChange((_, to) => note(`${id} is ${to}${suffix(agent.info().reason)}`));
    const waitMs = options.waitMs ?? (heldMs ?? ttlMs) + WAIT_MARGIN_MS;
    const attachment = await agent.attach({
      ...reach,
      onRetry: undefined,
      ttlMs,
      waitMs,
      waitForLostHolderMs: options.waitMs ?? Infinity,
      takeOver,
      whenCutOff,
      signal,
    });
    supervisor.permit = attachment.permit;

    const { standingOrder } = attachment;
    if (standingOrder === 'stop' && !quiet)
      note(`${id} was ordered to stop, and waits for \`wakeline agent start ${id}\``);
    if (standingOrder !== 'stop' && atRest(agent.state)) void supervisor.bringUp(standingOrder === 'pause');

    const end = await Promise.race([supervisor.finished, attachment.closed, aborted(signal)]);
    if (end === 0 && supervisor.hasGivenUp && !quiet)
      note(
        `warning: gave up restarting ${id}, whose program keeps ending within a minute; --max-restarts sets the limit`,
      );
    await supervisor.leave(`its supervisor got ${String(signal.reason)}`);
    if (typeof end === 'number')
      await Promise.race([attachment.detach({ timeoutMs: LAST_REPORT_MS }), aborted(signal)]);
    await attachment.detach();
    return typeof end === 'number' ? end : end ? 1 : 0;
  } catch (error) {
    if (signal.aborted) return 0;
    throw error;
  }
}

/** The program's stderr has been shown already. */
function suffix(reason: string | null): string {
  return reason ? ` (${reason.replace(/(exit code \d+|killed by SIG\w+): .*/s, '$1')})` : '';
}
