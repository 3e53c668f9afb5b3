import {
  isAtRest,
  DEFAULT_ORDER_TIMEOUT_MS,
  Id,
  RegisterAgentInput,
  validate,
  type WhenCutOff,
} from '@wakeline/domain';
import { Client, hostName, serveProbes, type Agent, type AgentOptions, type Attachment } from '@wakeline/sdk';
import { createOutageReporter } from '../api/create-client.js';
import type { CommonFlags } from '../flags.js';
import { relayNote } from '../output-relay.js';
import { listenForStop, whenAborted } from '../signals.js';
import { createAgentLogger } from './agent-logger.js';
import { defaultAgentIdOf } from './default-agent-id.js';
import { forwardSignals } from './forward-signals.js';
import { issueProxyEnvironment, proxyAddressOf, type ProxyFlags } from './proxy-environment.js';
import { LEASE_EXPIRY_MARGIN_MS, readRegistration } from './registration.js';
import type { RestartPolicy } from './restart-tracker.js';
import { shareStandardStreams } from './standard-streams.js';
import { Supervisor } from './supervisor.js';

/** How long to wait out an outage in order to report how the program ended. */
const FINAL_REPORT_TIMEOUT_MS = 60_000;
/** The reason of a failure ends with the program's stderr. This captures the part just before that. */
const EXIT_STATUS_AND_STDERR = /(exit code \d+|killed by SIG\w+): .*/s;

export interface ExecOptions extends CommonFlags, ProxyFlags, RestartPolicy {
  id?: string;
  /** The name, version, labels and so on that the flags give. They override the agent's earlier registration. */
  profile: Partial<AgentOptions>;
  graceMs: number;
  ttlMs: number;
  waitMs?: number;
  takeOver?: boolean;
  whenCutOff?: WhenCutOff;
  probePort?: number;
  probeHost?: string;
  /**
   * For one of several programs in a process, as in the demo. It gets no streams or signals, and no notes are printed.
   */
  isQuiet?: boolean;
}

/**
 * `wakeline exec`: registers an agent, takes its lease, and supervises a program as that agent. Returns the exit code
 * once the program has ended for good, the lease is lost, or the signal aborts.
 */
export async function execAsAgent(
  argv: string[],
  options: ExecOptions,
  signal = listenForStop({ shouldStopOnQuit: false }),
): Promise<number> {
  const { url, token, isQuiet, probePort, probeHost } = options;
  const id = validate(Id, options.id ?? defaultAgentIdOf(hostName()), '--id');
  const defaultProfile = { name: id, version: '0.0.0' };
  validate(RegisterAgentInput, { ...defaultProfile, ...options.profile });
  const proxyUrl = proxyAddressOf(options);
  const programOptions = isQuiet ? {} : shareStandardStreams();
  warnOfLongGrace(options.graceMs);

  function createSupervisor(registeredProfile: Partial<AgentOptions>): Supervisor {
    const profile = { ...defaultProfile, ...registeredProfile, ...options.profile };
    const logger = createAgentLogger(id, options);
    return new Supervisor(argv, { id, ...profile, logger }, { ...options, programOptions });
  }

  // This first supervisor only answers probes, so that a pod isn't killed while it waits for Wakeline.
  let supervisor = createSupervisor({});
  if (!isQuiet) forwardSignals(() => supervisor.program);
  if (probePort) await serveProbes((check) => supervisor.agent.health(check), { port: probePort, host: probeHost });

  try {
    const onRetry = isQuiet ? undefined : createOutageReporter(relayNote);
    const client = new Client({ url, token, retryMs: Infinity, onRetry });
    const { profile, holderTtlMs } = await readRegistration(client, id, signal);
    supervisor = createSupervisor(profile);
    if (!isQuiet && !options.json) printTransitions(supervisor.agent);

    const attaching = takeLease(supervisor.agent, options, holderTtlMs, signal);
    if (proxyUrl) {
      // This is set before the lease is taken, since an order to start may come with the lease. One key serves all the
      // program's restarts, so a restart needs no answer from Wakeline.
      supervisor.proxyEnvironment = attaching.then(({ lease }) =>
        issueProxyEnvironment(client, proxyUrl, { agent: id, lease }, signal),
      );
      // A failure shows when the program is to start.
      supervisor.proxyEnvironment.catch(() => undefined);
    }
    const attachment = await attaching;
    return await superviseUntilEnd(supervisor, attachment, options, signal);
  } catch (error) {
    if (signal.aborted) return 0;
    throw error;
  }
}

function warnOfLongGrace(graceMs: number): void {
  if (graceMs < DEFAULT_ORDER_TIMEOUT_MS) return;
  const seconds = DEFAULT_ORDER_TIMEOUT_MS / 1000;
  relayNote(`an order to stop ends the grace after its own --timeout-ms, which is ${seconds} s by default`);
}

function printTransitions(agent: Agent): void {
  agent.onStateChange((_, to) => {
    // The user has seen the program's stderr already, so it is left out of the reason.
    const reason = agent.info().reason?.replace(EXIT_STATUS_AND_STDERR, '$1');
    relayNote(reason ? `${agent.id} is ${to} (${reason})` : `${agent.id} is ${to}`);
  });
}

/** If another process holds the agent, this waits by default until that process's lease has had time to expire. */
function takeLease(
  agent: Agent,
  options: ExecOptions,
  holderTtlMs: number | undefined,
  signal: AbortSignal,
): Promise<Attachment> {
  const { url, token, ttlMs, takeOver, whenCutOff } = options;
  return agent.attach({
    url,
    token,
    retryMs: Infinity,
    onRetry: undefined,
    ttlMs,
    waitMs: options.waitMs ?? (holderTtlMs ?? ttlMs) + LEASE_EXPIRY_MARGIN_MS,
    waitForLostHolderMs: options.waitMs ?? Infinity,
    takeOver,
    whenCutOff,
    signal,
  });
}

/** Starts the program, unless an order to stop is still in force. At the end it gives up the lease. */
async function superviseUntilEnd(
  supervisor: Supervisor,
  attachment: Attachment,
  { isQuiet }: ExecOptions,
  signal: AbortSignal,
): Promise<number> {
  const { agent } = supervisor;
  const { id } = agent;
  const { standingOrder } = attachment;
  supervisor.permit = attachment.permit;
  if (standingOrder === 'stop') {
    if (!isQuiet) relayNote(`${id} was ordered to stop, and waits for \`wakeline agent start ${id}\``);
  } else if (isAtRest(agent.state)) {
    void supervisor.start({ isPaused: standingOrder === 'pause', delayMs: 0 });
  }

  // The result is the program's exit code, the error of a lost lease, or nothing if this process was asked to stop.
  const result = await Promise.race([supervisor.finished, attachment.closed, whenAborted(signal)]);
  // The exit code 0 looks like a success, so it takes a warning to show that the restarts have run out.
  if (result === 0 && supervisor.hasGivenUp && !isQuiet) {
    relayNote(
      `warning: gave up restarting ${id}, whose program keeps ending within a minute; --max-restarts sets the limit`,
    );
  }

  await supervisor.shutDown(`its supervisor got ${String(signal.reason)}`);
  const hasProgramFinished = typeof result === 'number';
  if (hasProgramFinished) {
    await Promise.race([attachment.detach({ timeoutMs: FINAL_REPORT_TIMEOUT_MS }), whenAborted(signal)]);
  }
  await attachment.detach();

  if (hasProgramFinished) return result;
  return result ? 1 : 0;
}
