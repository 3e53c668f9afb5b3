import { workOnBoard, type WorkOptions } from '@wakeline/boards';
import { isError, messageOf, ORDERS, type WhenCutOff } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import { createAgentLogger } from '../exec/agent-logger.js';
import { issueProxyEnvironment, proxyAddressOf, type ProxyFlags } from '../exec/proxy-environment.js';
import { LEASE_EXPIRY_MARGIN_MS, readRegistration } from '../exec/registration.js';
import type { CommonFlags } from '../flags.js';
import { stdoutRelay } from '../output-relay.js';
import { listenForStop, whenAborted } from '../signals.js';
import { boardOptionsOf, type BoardFlags } from './options.js';
import { WorkSupervisor } from './work-supervisor.js';

/** The flags that say how this process holds the agent's lease. */
interface HolderFlags extends CommonFlags, ProxyFlags {
  ttlMs: number;
  takeOver?: boolean;
  whenCutOff?: WhenCutOff;
  /** Drops the agent's warnings. Only the demo sets it. */
  isQuiet?: boolean;
}

interface WorkFlags extends BoardFlags, HolderFlags, Pick<WorkOptions, 'setup' | 'timeoutMs' | 'backoffMs'> {
  agent: string;
}

/** `wakeline work`: runs an agent that takes a board's items, runs a coding program on each, and lands the work. */
export async function runWorkCommand(program: string[], flags: WorkFlags): Promise<void> {
  const { agent, setup, timeoutMs, backoffMs } = flags;
  const options = boardOptionsOf(flags);
  const onOutput = flags.json ? undefined : stdoutRelay.write;

  // A mistyped board fails here, before the agent is registered.
  await options.client.boards.get(options.board);
  await runWorkAgent({ ...options, agent, program, setup, timeoutMs, backoffMs, onOutput }, flags, listenForStop());
}

/** Holds the agent's lease and works on the board, until the signal aborts, the work fails or the lease is lost. */
export async function runWorkAgent(
  options: Omit<WorkOptions, 'mayPop'>,
  flags: HolderFlags,
  signal: AbortSignal,
): Promise<void> {
  const { agent: id, board, client, dryRun } = options;
  // A dry run registers no agent, and takes no lease.
  if (dryRun) return workOnBoard({ ...options, mayPop: () => true }, signal);

  const proxyUrl = proxyAddressOf(flags);
  // Each attempt has a key of its own, by which its calls count toward its item.
  const proxyEnvironmentFor: WorkOptions['proxyEnvironmentFor'] = async (item, attemptSignal) => {
    if (!proxyUrl) return {};
    const { lease } = await attaching;
    return issueProxyEnvironment(client, proxyUrl, { agent: id, lease, board, item }, attemptSignal);
  };

  const { profile, holderTtlMs } = await readRegistration(new Client(flags), id, signal);
  const labels = { ...profile.labels, board };
  const logger = createAgentLogger(id, flags);
  const supervisor = new WorkSupervisor(
    { id, name: id, version: '0.0.0', ...profile, labels, logger },
    { ...options, proxyEnvironmentFor },
  );
  const { agent } = supervisor;

  const { ttlMs, takeOver, whenCutOff } = flags;
  const waitMs = (holderTtlMs ?? 0) + LEASE_EXPIRY_MARGIN_MS;
  const attaching = agent.attach({
    client,
    ttlMs,
    waitMs,
    waitForLostHolderMs: Infinity,
    takeOver,
    whenCutOff,
    signal,
  });
  const attachment = await attaching.catch((error: unknown) => {
    const wasStoppedWhileWaiting = signal.aborted && isError(error, 'timeout');
    if (!wasStoppedWhileWaiting) throw error;
  });
  if (!attachment) return;

  supervisor.permit = attachment.permit;
  if (attachment.standingOrder === 'stop') {
    options.report(`${id} was ordered to stop, and waits for \`wakeline agent start ${id}\``);
  }
  // This starts the agent, and with it the work loop, as far as a standing order to stop or to pause allows.
  await attachment.bringUp();

  const failure = await Promise.race([supervisor.failed, attachment.closed, whenAborted(signal)]);
  // The agent is active if it is in a state from which it can be stopped.
  const isActive = ORDERS.stop.from.includes(agent.state);
  if (isActive && failure) agent.setState('failed', { reason: messageOf(failure) });
  else if (isActive) await agent.stop({ trigger: 'signal' }).catch(() => undefined);
  await supervisor.stopLoop();
  await attachment.detach();
  if (failure) throw failure;
}
