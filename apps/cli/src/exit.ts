import { setTimeout as sleep } from 'node:timers/promises';
import { note } from './output.js';
import { stderrRelay, stdoutRelay } from './relay.js';
import { afterStop } from './signals.js';

/** How long the last output may wait for its reader, once a signal has asked the command to stop. */
const FLUSH_TIMEOUT_MS = 1000;
/** A write that can't block returns well within this time. */
const WRITE_TIMEOUT_MS = 200;

/** Exits once the output has been written. A library may still hold a timer or a socket, so Node would not by itself. */
export async function exitWhenFlushed(): Promise<never> {
  await Promise.race([flush(), afterStop(FLUSH_TIMEOUT_MS)]);
  // Node joins its threads as it exits, so only a signal can end it while one is blocked.
  if (await hasBlockedWrite()) process.kill(process.pid, 'SIGKILL');
  process.exit();
}

async function flush(): Promise<void> {
  await Promise.all([stdoutRelay.written, stderrRelay.written]);
  if (stdoutRelay.fileError) {
    // The program wrote to a pipe, so its own exit code can't show this.
    note(`some of the program's output could not be written: ${stdoutRelay.fileError.message}`);
    process.exitCode ||= 1;
  }
  for (const stream of [process.stdout, process.stderr]) await new Promise((resolve) => stream.write('', resolve));
}

async function hasBlockedWrite(): Promise<boolean> {
  for (let waitedMs = 0; waitedMs < WRITE_TIMEOUT_MS; waitedMs++) {
    if (!stdoutRelay.isInWrite && !stderrRelay.isInWrite) return false;
    await sleep(1);
  }
  return true;
}
