import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { renameSync, rmSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { thisMachine } from './machine.js';

/** What a lock's holder answers to a waiter, which is a process in `waitForLock`, once the lock has been released. */
export const RELEASED = 'released';
export const TOKEN_CHARS = 16;
/** Node 20 pads an abstract socket's name to this length and later versions don't, so the name is given in full. */
const ABSTRACT_NAME_BYTES = 108;

/**
 * A sign of life that any process on this machine can check with `waitForLock`. An agent's successor uses it to learn
 * that the previous holder's programs are gone. A lock lasts until it is released, or until this process and every
 * program that it has started since have ended, however they end.
 */
export interface Lock {
  /** Names the lock and its machine, for `waitForLock`. */
  name: string;
  release(): void;
  /** Releases the lock, when no successor will ask about it any more. */
  discard(): void;
}

/** For the token of each lock that is held, the connections of the processes that wait for that lock. */
const waitersByLock = new Map<string, Set<Socket>>();
/** The tokens of the locks that a successor may ask about, even after this process has ended. */
const undiscardedLocks = new Set<string>();
const listeningDescriptors: number[] = [];
/** Resolves with this process's token, once the process listens for waiters. */
let listening: Promise<string> | undefined;

/**
 * Takes a new lock. All locks of a process share its listening sockets, which programs inherit and the kernel closes.
 */
export async function takeLock(): Promise<Lock> {
  listening ??= listenForWaiters().catch((error: unknown) => {
    listening = undefined;
    throw error;
  });
  const processToken = await listening;

  const lockToken = newToken();
  waitersByLock.set(lockToken, new Set());
  undiscardedLocks.add(lockToken);
  const release = (): void => {
    for (const socket of waitersByLock.get(lockToken) ?? []) socket.end(RELEASED);
    waitersByLock.delete(lockToken);
  };

  const { id, boot, network } = thisMachine();
  return {
    name: [processToken, lockToken, id, boot, network, Date.now()].join(':'),
    release,
    discard() {
      release();
      undiscardedLocks.delete(lockToken);
    },
  };
}

/** The file descriptors that a program must inherit to keep this process's locks alive. */
export function lockDescriptors(): readonly number[] {
  return listeningDescriptors;
}

/**
 * Where a process listens for the waiters of its locks. On Linux there are two addresses, because a container that
 * restarts may keep only its /tmp (for the socket file), or only its network namespace (for the abstract socket).
 */
export function addressesOf(processToken: string): { file: string; abstract: string | undefined } {
  // A name that begins with a zero byte is Linux's abstract socket, which has no file.
  const abstract = `\0wakeline-${processToken}`.padEnd(ABSTRACT_NAME_BYTES, '.');
  return { file: `/tmp/wakeline-${processToken}.lock`, abstract: process.platform === 'linux' ? abstract : undefined };
}

/** Listens at this process's addresses, and returns the token that names them. */
async function listenForWaiters(): Promise<string> {
  const processToken = newToken();
  const { file, abstract } = addressesOf(processToken);
  if (abstract) await registerServer(createServer(answerWaiter).listen({ path: abstract, exclusive: true }));
  try {
    await listenAtFile(file);
  } catch (error) {
    // A container's files are often read-only. The abstract socket is then enough.
    if (!abstract) throw error;
  }
  return processToken;
}

/** A file at which nobody listens shows that this process has ended, so the file stays while a successor may ask. */
async function listenAtFile(file: string): Promise<void> {
  // As it exits, Node removes the file that it listens at, unless that file has been renamed.
  const temporaryName = `${file}.new`;
  // Anyone may connect, because a successor may run as another user.
  await registerServer(createServer(answerWaiter).listen({ path: temporaryName, exclusive: true, writableAll: true }));
  renameSync(temporaryName, file);
  process.on('exit', () => {
    if (undiscardedLocks.size === 0) rmSync(file, { force: true });
  });
}

/** Waits until the server listens, and records its descriptor for programs to inherit. */
async function registerServer(server: Server): Promise<void> {
  await once(server.unref(), 'listening');
  // A connection that can't be accepted only makes its waiter try again.
  server.on('error', () => undefined);
  // Node has no public way to hand a listening socket to a program that is not Node.
  listeningDescriptors.push((server as unknown as { _handle: { fd: number } })._handle.fd);
}

/** A waiter sends a lock's token, and gets its answer when that lock is released. */
function answerWaiter(socket: Socket): void {
  socket.unref().on('error', () => undefined);
  socket.once('data', (lockToken: Buffer) => {
    if (lockToken.length !== TOKEN_CHARS) {
      socket.destroy();
      return;
    }
    const waiters = waitersByLock.get(lockToken.toString());
    if (!waiters) {
      socket.end(RELEASED);
      return;
    }
    waiters.add(socket);
    socket.on('close', () => waiters.delete(socket));
  });
}

function newToken(): string {
  return randomBytes(TOKEN_CHARS / 2).toString('hex');
}
