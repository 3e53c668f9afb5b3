import { isError, messageOf, ORDERS } from '@wakeline/domain';
import { work, type WorkOptions } from '@wakeline/runtime';
import { Agent, Client } from '@wakeline/sdk';
import { loggerFor, registered, WAIT_MARGIN_MS } from '../exec/holder.js';
import { aborted, stopSignal } from '../signals.js';
import { boardOptions, type BoardFlags } from './options.js';

interface Flags extends BoardFlags, Pick<WorkOptions, 'setup' | 'timeoutMs' | 'backoffMs'> {
  agent: string;
  ttlMs: number;
  takeOver?: boolean;
}

export async function workOn(program: string[], flags: Flags): Promise<void> {
  const { agent, setup, timeoutMs, backoffMs } = flags;
  const options = boardOptions(flags);
  const onOutput = flags.json ? undefined : print;
  await options.client.boards.get(options.board);
  await superviseWork({ ...options, agent, program, setup, timeoutMs, backoffMs, onOutput }, flags, stopSignal());
}

/** Resolves when the chunk is written, so that a slow reader slows the program down. */
function print(chunk: Buffer): Promise<void> {
  return new Promise((resolve) => process.stdout.write(chunk, () => resolve()));
}

/** A pause lets the item in hand be finished. A stop gives it back, with its work so far. */
export async function superviseWork(
  options: Omit<WorkOptions, 'mayPop'>,
  flags: Pick<Flags, 'url' | 'token' | 'json' | 'ttlMs' | 'takeOver'> & { quiet?: boolean },
  signal: AbortSignal,
): Promise<void> {
  const { agent: id, board, client, dryRun } = options;
  if (dryRun) return work({ ...options, mayPop: () => true }, signal);
  const { profile, heldMs } = await registered(new Client(flags), id, signal);
  let shift = { stop: new AbortController(), done: Promise.resolve() };
  let broke: (error: Error) => void = () => undefined;
  const broken = new Promise<Error>((resolve) => (broke = resolve));
  const agent: Agent = new Agent({
    ...{
      id,
      name: id,
      version: '0.0.0',
      ...profile,
      labels: { ...profile.labels, board },
      logger: loggerFor(id, flags),
    },
    onStart() {
      const stop = new AbortController();
      const mayPop = (): boolean => agent.state === 'running';
      shift = { stop, done: work({ ...options, mayPop, fence: agent.fence }, stop.signal).catch(broke) };
    },
    onStop: () => (shift.stop.abort(), shift.done),
  });
  const attachment = await agent
    .attach({
      client,
      ttlMs: flags.ttlMs,
      waitMs: (heldMs ?? 0) + WAIT_MARGIN_MS,
      waitForLostHolderMs: Infinity,
      takeOver: flags.takeOver,
      signal,
    })
    .catch((error: unknown) => {
      if (!signal.aborted || !isError(error, 'timeout')) throw error;
    });
  if (!attachment) return;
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
