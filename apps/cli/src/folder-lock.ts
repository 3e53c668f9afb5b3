import { once } from 'node:events';
import { mkdir, rm, stat } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { messageOf, WakelineError } from '@wakeline/domain';

const OWNER_REPLY_TIMEOUT_MS = 1000;

/**
 * Creates a folder if it is missing, and locks it until this process exits. Throws if another process has the lock.
 *
 * The lock is a listening socket that is named after the folder's inode. The system frees the socket however the
 * process ends, so there is no lock file that could go stale.
 */
export async function lockFolder(dir: string, command: 'dev' | 'backup'): Promise<void> {
  await mkdir(dir, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
    throw new WakelineError('validation', `Can't use ${dir} as a folder: ${messageOf(error)}`);
  });
  const { dev, ino } = await stat(dir, { bigint: true });
  const hasAbstractSockets = process.platform === 'linux';
  const socketName = `${hasAbstractSockets ? '\0' : '/tmp/'}wakeline-${dev}-${ino}.lock`;

  try {
    await listenOnLock(socketName);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;

    const ownerPid = await readOwnerPid(socketName);
    if (ownerPid !== undefined) {
      const owner = `another wakeline ${command}${ownerPid ? ` (process ${ownerPid})` : ''}`;
      const message = `The folder ${dir} is locked: it is in use by ${owner}; stop that, or choose another folder`;
      throw new WakelineError('conflict', message);
    }

    // Outside Linux the socket is a file, which a killed process leaves behind with nobody listening.
    if (!hasAbstractSockets) await rm(socketName, { force: true });
    await listenOnLock(socketName);
  }
}

/** Takes the lock, and answers each connection with this process's id. */
async function listenOnLock(socketName: string): Promise<void> {
  const server = createServer((socket) => {
    socket.on('error', () => undefined);
    socket.end(String(process.pid));
  });
  server.listen(socketName).unref();
  await once(server, 'listening');
}

/** Returns `undefined` if nobody listens, and an empty string if the lock's owner does not answer in time. */
function readOwnerPid(socketName: string): Promise<string | undefined> {
  const socket = connect(socketName);
  socket.setTimeout(OWNER_REPLY_TIMEOUT_MS, () => socket.push(null));
  return text(socket).catch(() => undefined);
}
