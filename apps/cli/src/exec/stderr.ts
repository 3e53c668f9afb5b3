import { write } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

let written: Promise<void> = Promise.resolve();

/**
 * Writes to our stderr off the main thread, and resolves when that is done. `process.stderr` would either block on
 * a full pipe, and so stop the heartbeats, or buffer without bound.
 */
export function writeStderr(data: Uint8Array | string): Promise<void> {
  return (written = written.then(async () => {
    for (let rest = Buffer.from(data); rest.length > 0;) {
      try {
        rest = rest.subarray((await promisify(write)(2, rest)).bytesWritten);
      } catch (error) {
        // With no reader left there is nobody to tell, and the program runs on.
        if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') return;
        await sleep(10);
      }
    }
  }));
}
