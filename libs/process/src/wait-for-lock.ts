import { connect } from 'node:net';
import { uptime } from 'node:os';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { addressesOf, RELEASED, TOKEN_CHARS } from './lock.js';
import { thisMachine, type Machine } from './machine.js';

const RETRY_MS = 50;
const TOKEN = `([\\da-f]{${TOKEN_CHARS}})`;
/** A lock's name: the process's token, the lock's token, the three fields of `Machine`, and when it was taken. */
const LOCK_NAME = new RegExp(`^${TOKEN}:${TOKEN}:(\\w*):(\\w*):(\\w*):(\\d+)$`);

type HolderAnswer = 'released' | 'nobody-listens' | 'no-such-file' | 'not-allowed' | 'ask-again';

/**
 * Waits until a lock from `takeLock` is free, and then resolves with true. The lock must have been taken under this
 * host's name. It resolves with false if the lock can't be checked from here, as when it is in another container with
 * the same host name. It rejects when the signal aborts.
 */
export async function waitForLock(name: string, signal: AbortSignal): Promise<boolean> {
  const parts = LOCK_NAME.exec(name);
  if (!parts) return false;

  const [, processToken = '', lockToken = '', id = '', boot = '', network = '', takenAtMs] = parts;
  const { file, abstract } = addressesOf(processToken);
  const here = thisMachine();
  // An abstract socket can be reached only from its own network namespace, whose id holds only for one boot.
  const isSameNetwork = boot !== '' && network !== '' && boot === here.boot && network === here.network;
  const address = abstract && isSameNetwork ? abstract : file;

  for (;;) {
    const answer = await queryHolder(address, lockToken, signal);
    if (answer === 'released' || answer === 'nobody-listens') return true;
    if (answer === 'not-allowed') return false;
    // Either a reboot has emptied /tmp, or the lock is in another /tmp.
    if (answer === 'no-such-file') return hasRebootedSince({ id, boot, network }, Number(takenAtMs));
    await sleep(RETRY_MS, undefined, { signal });
  }
}

/**
 * Asks the holder about a lock. If only a program of the holder's is left, nobody accepts the connection, and this
 * waits until that program has ended and the kernel closes the socket.
 */
async function queryHolder(path: string, lockToken: string, signal: AbortSignal): Promise<HolderAnswer> {
  signal.throwIfAborted();
  const socket = connect({ path });
  const disconnect = (): void => {
    socket.destroy();
  };
  signal.addEventListener('abort', disconnect);
  try {
    socket.write(lockToken);
    const answer = await text(socket);
    return answer === RELEASED ? 'released' : 'ask-again';
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ECONNREFUSED') return 'nobody-listens';
    if (code === 'ENOENT') return 'no-such-file';
    return code === 'EACCES' || code === 'EPERM' ? 'not-allowed' : 'ask-again';
  } finally {
    signal.removeEventListener('abort', disconnect);
    socket.destroy();
  }
}

/** Whether this is the machine on which a lock was taken, and it has rebooted since. */
function hasRebootedSince(lockMachine: Machine, takenAtMs: number): boolean {
  const bootedAtMs = Date.now() - uptime() * 1000;
  if (bootedAtMs <= takenAtMs) return false;
  // Only Linux gives ids to machines and boots. Elsewhere the host's name must be enough.
  if (process.platform !== 'linux') return lockMachine.boot === '';
  const here = thisMachine();
  return lockMachine.id !== '' && lockMachine.id === here.id && lockMachine.boot !== here.boot;
}
