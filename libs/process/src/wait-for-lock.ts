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
    // A holder that exits removes its file. Without namespaces, no other /tmp could have it.
    if (answer === 'no-such-file') return !abstract || hasRebootedSince({ id, boot, network }, Number(takenMs));
    await sleep(RETRY_MS, undefined, { signal });
  }
}

/** A program that has outlived its holder accepts no connection. Ours then waits until the kernel closes the socket. */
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
  const now = thisMachine();
  const bootedMs = Date.now() - uptime() * 1000;
  return then.id !== '' && then.id === now.id && then.boot !== now.boot && bootedMs > takenMs;
}
