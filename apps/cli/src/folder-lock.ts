import { once } from 'node:events';
import { mkdir, rm, stat } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { messageOf, WakelineError } from '@wakeline/domain';

/**
 * Makes a folder this process's own until it exits. The lock is a listening socket named after the folder's inode,
 * so the system frees it however the process ends, and no lock file is left to go stale.
 */
export async function lockFolder(dir: string, command: 'dev' | 'backup'): Promise<void> {
  await mkdir(dir, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
    throw new WakelineError('validation', `Can't use ${dir} as a folder: ${messageOf(error)}`);
  });
  const { dev, ino } = await stat(dir, { bigint: true });
  const abstract = process.platform === 'linux';
  const name = `${abstract ? '\0' : '/tmp/'}wakeline-${dev}-${ino}.lock`;
  const listen = (): Promise<unknown> =>
    once(
      createServer((socket) => socket.on('error', () => undefined).end(String(process.pid)))
        .listen(name)
        .unref(),
      'listening',
    );

  try {
    await listen();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    const socket = connect(name).setTimeout(1000, () => socket.push(null));
    const owner = await text(socket).catch(() => undefined);
    if (owner !== undefined) {
      const who = `another wakeline ${command}${owner ? ` (process ${owner})` : ''}`;
      throw new WakelineError(
        'conflict',
        `The folder ${dir} is locked: it is in use by ${who}; stop that, or choose another folder`,
      );
    }
    // Outside Linux the socket is a file, which a killed process leaves behind with nobody listening.
    if (!abstract) await rm(name, { force: true });
    await listen();
  }
}
