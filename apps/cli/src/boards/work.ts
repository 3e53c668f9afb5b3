import { work, type WorkOptions } from '@wakeline/boards';
import { isError, messageOf, ORDERS, WakelineError, type WhenCutOff } from '@wakeline/domain';
import { Agent, Client, type Permit } from '@wakeline/sdk';
import { freezeWhenCutOff } from '../exec/freeze.js';
import { loggerFor, registered, WAIT_MARGIN_MS } from '../exec/holder.js';
import { stdoutRelay } from '../relay.js';
import { aborted, stopSignal } from '../signals.js';
import { boardOptions, type BoardFlags } from './options.js';

interface Flags extends BoardFlags, Pick<WorkOptions, 'setup' | 'timeoutMs' | 'backoffMs'> {
  agent: string;
  ttlMs: number;
  takeOver?: boolean;
  whenCutOff?: WhenCutOff;
}

export async function workOn(program: string[], flags: Flags): Promise<void> {
  const { agent, setup, timeoutMs, backoffMs } = flags;
  const options = boardOptions(flags);
  const onOutput = flags.json ? undefined : stdoutRelay.write;
  await options.client.boards.get(options.board);
  await superviseWork({ ...options, agent, program, setup, timeoutMs, backoffMs, onOutput }, flags, stopSignal());
}

/** A pause lets the item in hand be finished. A stop gives it back, with its work so far. */
export async function superviseWork(
  options: Omit<WorkOptions, 'mayPop'>,
  flags: Pick<Flags, 'url' | 'token' | 'json' | 'ttlMs' | 'takeOver' | 'whenCutOff'> & { quiet?: boolean },
  signal: AbortSignal,
): Promise<void> {
  const { agent: id, board, client, dryRun } = options;
  if (dryRun) return work({ ...options, mayPop: () => true }, signal);
  const { profile, heldMs } = await registered(new Client(flags), id, signal);
  let shift = { stop: new AbortController(), done: Promise.resolve() };
  let permit: Permit | undefined = undefined;
  let onBroken: (error: Error) => void = () => undefined;
  const broken = new Promise<Error>((resolve) => (onBroken = resolve));
  const agent: Agent = new Agent({
    id,
    name: id,
    version: '0.0.0',
    ...profile,
    labels: { ...profile.labels, board },
    logger: loggerFor(id, flags),
    async onStart(starting) {
      // After a stop that timed out, the last attempt may still be at work in the worktree.
      await shift.done;
      starting.throwIfAborted();
      const stop = new AbortController();
      const mayPop = (): boolean => agent.state === 'running';
      const freezing = permit && onlyWithPermit(permit, stop.signal);
      const done = work({ ...options, ...freezing, mayPop, fence: agent.fence }, stop.signal).catch((error: Error) => {
        if (!isError(error, 'cut_off')) onBroken(error);
      });
      shift = { stop, done };
    },
    async onStop() {
      shift.stop.abort();
      await shift.done;
    },
    // `mayPop` is all that a pause needs, and the program is frozen by its permit.
    onPause: () => undefined,
  });
  const attachment = await agent
    .attach({
      client,
      ttlMs: flags.ttlMs,
      waitMs: (heldMs ?? 0) + WAIT_MARGIN_MS,
      waitForLostHolderMs: Infinity,
      takeOver: flags.takeOver,
      whenCutOff: flags.whenCutOff,
      signal,
    })
    .catch((error: unknown) => {
      if (!signal.aborted || !isError(error, 'timeout')) throw error;
    });
  if (!attachment) return;
  permit = attachment.permit;
  if (attachment.standingOrder === 'stop')
    options.say(`${id} was ordered to stop, and waits for \`wakeline agent start ${id}\``);
  await attachment.bringUp();

  const failure = await Promise.race([broken, attachment.closed, aborted(signal)]);
  if (ORDERS.stop.from.includes(agent.state)) {
    if (failure) agent.setState('failed', { reason: messageOf(failure) });
    else await agent.stop({ trigger: 'signal' }).catch(() => undefined);
  }
  shift.stop.abort();
  await shift.done;
  await attachment.detach();
  if (failure) throw failure;
}

/**
 * Keeps the program, git and the board's commands from running while the agent is cut off. An attempt that is stopped
 * meanwhile ends as in a crash, because its item and its worktree may be a successor's by then.
 */
function onlyWithPermit(permit: Permit, stop: AbortSignal): Pick<WorkOptions, 'before' | 'onStarted'> {
  return {
    before: () =>
      permit.whenValid(stop).catch(() => {
        const detail = 'The agent was stopped while it was cut off, so its work is left in its worktree';
        throw new WakelineError('unavailable', detail, { reason: 'cut_off' });
      }),
    onStarted: (program) => freezeWhenCutOff(program, permit),
  };
}
