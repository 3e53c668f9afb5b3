import { setTimeout as sleep } from 'node:timers/promises';
import { stderrRelay, stdoutRelay } from './output-relay.js';
import { printNote } from './output.js';
import { waitAfterStop } from './signals.js';

/** How long the last output may wait for its reader, once a signal has asked the command to stop. */
const FLUSH_TIMEOUT_MS = 1000;
/** A write that is not blocked returns well within this time. */
const WRITE_TIMEOUT_MS = 200;

/**
 * Exits the process once its output has been written. Node might not exit by itself, because a library may still hold
 * a timer or a socket.
 */
export async function exitWhenFlushed(): Promise<never> {
  await Promise.race([flushOutput(), waitAfterStop(FLUSH_TIMEOUT_MS)]);
  // Node joins its threads as it exits, so only a signal can end the process while a thread is blocked in a write.
  if (await hasBlockedWrite()) process.kill(process.pid, 'SIGKILL');
  process.exit();
}

async function flushOutput(): Promise<void> {
  await Promise.all([stdoutRelay.flushed, stderrRelay.flushed]);
  if (stdoutRelay.fileError) {
    // The supervised program wrote to a pipe and not to the file, so its own exit code can't show this failure.
    printNote(`some of the program's output could not be written: ${stdoutRelay.fileError.message}`);
    process.exitCode ||= 1;
  }

  // The callback of an empty write is called once all earlier writes are done.
  for (const stream of [process.stdout, process.stderr]) await new Promise((resolve) => stream.write('', resolve));
}

async function hasBlockedWrite(): Promise<boolean> {
  for (let waitedMs = 0; waitedMs < WRITE_TIMEOUT_MS; waitedMs++) {
    if (!stdoutRelay.isWriting && !stderrRelay.isWriting) return false;
    await sleep(1);
  }
  return true;
}
