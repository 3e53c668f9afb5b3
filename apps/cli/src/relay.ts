import { constants, fstatSync, openSync, write } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { isatty } from 'node:tty';
import { promisify } from 'node:util';

const RETRY_MS = 10;

/**
 * Writes to one of this process's own streams without ever blocking the main thread. `process.stderr` would either
 * block on a full pipe, and so stop the heartbeats, or buffer without bound.
 */
class Relay {
  /** Resolves when all that was given so far has been written. */
  written: Promise<void> = Promise.resolve();
  /** Whether a thread is inside a write. Node can't exit until that write returns. */
  isInWrite = false;
  /** Why output was lost, if the stream is a file that refused a write, as on a full disk. */
  fileError: Error | undefined;
  private fd: number | undefined;

  constructor(private readonly standardFd: 1 | 2) {}

  readonly write = (data: Uint8Array | string): Promise<void> => {
    this.written = this.written.then(() => this.writeAll(Buffer.from(data)));
    return this.written;
  };

  private async writeAll(bytes: Buffer): Promise<void> {
    this.fd ??= nonBlocking(this.standardFd);
    let rest = bytes;
    while (rest.length > 0) {
      try {
        rest = rest.subarray(await this.writeSome(this.fd, rest));
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === 'EAGAIN') {
          await sleep(RETRY_MS);
          continue;
        }
        // The program runs on. A pipe with no reader left has nobody to tell.
        if (fstatSync(this.fd).isFile()) this.fileError ??= error as Error;
        return;
      }
    }
  }

  private async writeSome(fd: number, bytes: Buffer): Promise<number> {
    this.isInWrite = true;
    try {
      return (await promisify(write)(fd, bytes)).bytesWritten;
    } finally {
      this.isInWrite = false;
    }
  }
}

/**
 * Whether a write blocks is a setting that all who inherited a descriptor share, and any of them may change it. So a
 * pipe or a terminal is opened again, with a setting of our own, where the system allows that.
 */
function nonBlocking(fd: number): number {
  if (!fstatSync(fd).isFIFO() && !isatty(fd)) return fd;
  try {
    return openSync(`/proc/self/fd/${fd}`, constants.O_WRONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
  } catch {
    return fd;
  }
}

export const stdoutRelay = new Relay(1);
export const stderrRelay = new Relay(2);
