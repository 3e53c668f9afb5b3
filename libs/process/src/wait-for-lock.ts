import { connect } from 'node:net';
import { uptime } from 'node:os';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { addressesOf, RELEASED, TOKEN_CHARS } from './lock.js';
import { thisMachine, type Machine } from './machine.js';

const RETRY_MS = 50;
const TOKEN = `([\\da-f]{${TOKEN_CHARS}})`;
const LOCK_NAME = new RegExp(`^${TOKEN}:${TOKEN}:(\\w*):(\\w*):(\\w*):(\\d+)$`);

type Answer = 'released' | 'nobody-listens' | 'no-such-file' | 'not-allowed' | 'ask-again';

/**
 * Waits until a lock that was taken under this host's name is free, and then resolves with true. It resolves with false
 * if the lock is out of sight, as in another container with the same host name. It rejects when the signal aborts.
 */
export async function waitForLock(name: string, signal: AbortSignal): Promise<boolean> {
  const parts = LOCK_NAME.exec(name);
  if (!parts) return false;
  const [, processToken = '', lockToken = '', id = '', boot = '', network = '', takenMs] = parts;
  const { file, abstract } = addressesOf(processToken);
  const here = thisMachine();
  const sharesNetwork = boot !== '' && network !== '' && boot === here.boot && network === here.network;
  const address = abstract && sharesNetwork ? abstract : file;

  for (;;) {
    const answer = await ask(address, lockToken, signal);
    if (answer === 'released' || answer === 'nobody-listens') return true;
    if (answer === 'not-allowed') return false;
    // Either a reboot has emptied /tmp, or the lock is in another /tmp.
    if (answer === 'no-such-file') return hasRebootedSince({ id, boot, network }, Number(takenMs));
    await sleep(RETRY_MS, undefined, { signal });
  }
}

/**
 * Asks the holder about a lock. If only a program of the holder's is left, nobody accepts the connection, and this waits
 * until that program has ended and the kernel closes the socket.
 */
async function ask(path: string, lockToken: string, signal: AbortSignal): Promise<Answer> {
  signal.throwIfAborted();
  const socket = connect({ path });
  const giveUp = (): void => void socket.destroy();
  signal.addEventListener('abort', giveUp);
  try {
    socket.write(lockToken);
    return (await text(socket)) === RELEASED ? 'released' : 'ask-again';
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ECONNREFUSED') return 'nobody-listens';
    if (code === 'ENOENT') return 'no-such-file';
    return code === 'EACCES' || code === 'EPERM' ? 'not-allowed' : 'ask-again';
  } finally {
    signal.removeEventListener('abort', giveUp);
    socket.destroy();
  }
}

function hasRebootedSince(then: Machine, takenMs: number): boolean {
  const bootedMs = Date.now() - uptime() * 1000;
  if (bootedMs <= takenMs) return false;
  // Only Linux gives ids to machines and boots. Elsewhere the host's name has to do.
  if (process.platform !== 'linux') return then.boot === '';
  const now = thisMachine();
  return then.id !== '' && then.id === now.id && then.boot !== now.boot;
}
