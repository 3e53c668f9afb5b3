import { constants, fstatSync, openSync, write } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { isatty } from 'node:tty';
import { promisify } from 'node:util';
import { formatNote } from './output.js';

const FULL_PIPE_RETRY_MS = 10;

/**
 * Passes a supervised program's output on to this process's stdout or stderr, without ever blocking the main thread.
 * `process.stderr` would either block on a full pipe, and so stop the agent's heartbeats, or buffer without bound.
 */
class OutputRelay {
  /** Resolves when all the data that was given to `write` so far has been written. */
  flushed: Promise<void> = Promise.resolve();
  /** Whether a thread is inside a write. Node can't exit until that write returns. */
  isWriting = false;
  /** Why output was lost, if the stream is a file that refused a write, as on a full disk. */
  fileError: Error | undefined;
  private fd: number | undefined;

  constructor(private readonly standardFd: 1 | 2) {}

  /** Queues the data behind all earlier data, and resolves when it has been written. */
  readonly write = (data: Uint8Array | string): Promise<void> => {
    this.flushed = this.flushed.then(() => this.writeAll(Buffer.from(data)));
    return this.flushed;
  };

  private async writeAll(bytes: Buffer): Promise<void> {
    this.fd ??= reopenNonBlocking(this.standardFd);
    let unwritten = bytes;
    while (unwritten.length > 0) {
      try {
        const writtenBytes = await this.writeSome(this.fd, unwritten);
        unwritten = unwritten.subarray(writtenBytes);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === 'EAGAIN') {
          await sleep(FULL_PIPE_RETRY_MS);
          continue;
        }
        // The data is dropped, and the program keeps running. If a pipe has lost its reader, nobody misses the data.
        if (fstatSync(this.fd).isFile()) this.fileError ??= error as Error;
        return;
      }
    }
  }

  private async writeSome(fd: number, bytes: Buffer): Promise<number> {
    this.isWriting = true;
    try {
      const { bytesWritten } = await promisify(write)(fd, bytes);
      return bytesWritten;
    } finally {
      this.isWriting = false;
    }
  }
}

export const stdoutRelay = new OutputRelay(1);
export const stderrRelay = new OutputRelay(2);

/** Prints a note for a person on stderr. Unlike `printNote`, it is safe in a process that must send heartbeats. */
export function relayNote(message: string): void {
  void stderrRelay.write(formatNote(message));
}

/**
 * All processes that inherited a descriptor share its blocking mode, and any of them may change that mode. So a pipe
 * or a terminal is opened again, with a mode of its own, where the system allows that.
 */
function reopenNonBlocking(fd: number): number {
  if (!fstatSync(fd).isFIFO() && !isatty(fd)) return fd;
  try {
    return openSync(`/proc/self/fd/${fd}`, constants.O_WRONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
  } catch {
    return fd;
  }
}
