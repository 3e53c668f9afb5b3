import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { renameSync, rmSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { thisMachine } from './machine.js';

/** What the holder answers once a lock has been released. */
export const RELEASED = 'released';
export const TOKEN_CHARS = 16;
/** Node 20 pads an abstract socket's name to this length and later versions don't, so the name is given in full. */
const ABSTRACT_NAME_BYTES = 108;

/**
 * A sign of life that any process on this machine can check with `waitForLock`. It lasts until it is released, or
 * until this process and every program that it has started since have ended, however they end.
 */
export interface Lock {
  /** Names the lock and its machine, for `waitForLock`. */
  name: string;
  release(): void;
  /** Releases the lock, when nobody will ask about it any more. */
  discard(): void;
}

/**
 * Behind the locks of a process is a listening socket, which programs inherit and the kernel closes. On Linux there
 * are two addresses, because a container that restarts may keep only its /tmp, or only its network namespace.
 */
export function addressesOf(processToken: string): { file: string; abstract: string | undefined } {
  const abstract = `\0wakeline-${processToken}`.padEnd(ABSTRACT_NAME_BYTES, '.');
  return { file: `/tmp/wakeline-${processToken}.lock`, abstract: process.platform === 'linux' ? abstract : undefined };
}

/** For each lock that is held, the connections of the processes that wait for it. */
const waiters = new Map<string, Set<Socket>>();
/** The locks that a successor may ask about, even after this process has ended. */
const undiscarded = new Set<string>();
const descriptors: number[] = [];
let listening: Promise<string> | undefined;

export async function takeLock(): Promise<Lock> {
  listening ??= listenForWaiters().catch((error: unknown) => {
    listening = undefined;
    throw error;
  });
  const processToken = await listening;
  const lockToken = newToken();
  waiters.set(lockToken, new Set());
  undiscarded.add(lockToken);
  const release = (): void => {
    for (const socket of waiters.get(lockToken) ?? []) socket.end(RELEASED);
    waiters.delete(lockToken);
  };
  const { id, boot, network } = thisMachine();
  return {
    name: [processToken, lockToken, id, boot, network, Date.now()].join(':'),
    release,
    discard() {
      release();
      undiscarded.delete(lockToken);
    },
  };
}

/** What a program must inherit to keep this process's locks alive. */
export function lockDescriptors(): readonly number[] {
  return descriptors;
}

async function listenForWaiters(): Promise<string> {
  const token = newToken();
  const { file, abstract } = addressesOf(token);
  if (abstract) await listen(createServer(answer).listen({ path: abstract, exclusive: true }));
  try {
    await listenAtFile(file);
  } catch (error) {
    // A container's files are often read-only.
    if (!abstract) throw error;
  }
  return token;
}

/** A file at which nobody listens shows a successor that this process has ended, so it stays while one may ask. */
async function listenAtFile(file: string): Promise<void> {
  // As it exits, Node removes the file that it listens at, unless that has been renamed.
  const firstName = `${file}.new`;
  // A successor may run as another user.
  await listen(createServer(answer).listen({ path: firstName, exclusive: true, writableAll: true }));
  renameSync(firstName, file);
  process.on('exit', () => {
    if (undiscarded.size === 0) rmSync(file, { force: true });
  });
}

async function listen(server: Server): Promise<void> {
  await once(server.unref(), 'listening');
  // A connection that can't be accepted only makes its waiter try again.
  server.on('error', () => undefined);
  // Node has no public way to hand a listening socket to a program that is not Node.
  descriptors.push((server as unknown as { _handle: { fd: number } })._handle.fd);
}

/** A waiter sends a lock's token, and gets its answer when that lock is released. */
function answer(socket: Socket): void {
  socket.unref().on('error', () => undefined);
  socket.once('data', (token: Buffer) => {
    if (token.length !== TOKEN_CHARS) return void socket.destroy();
    const waiting = waiters.get(token.toString());
    if (!waiting) return void socket.end(RELEASED);
    waiting.add(socket);
    socket.on('close', () => waiting.delete(socket));
  });
}

function newToken(): string {
  return randomBytes(TOKEN_CHARS / 2).toString('hex');
}
