// Limits processes to a tenth of a core each, as a CPU limit does: a process that has used its share is stopped for a
// moment. Usage: node throttle.mjs PID...
import { readFileSync } from 'node:fs';

const SHARE = 0.1;
const TICK_MS = 10;
/** A process can't save up more than one period's share, and is not stopped for long because this script was late. */
const MAX_CREDIT_MS = 10;
const MAX_DEBT_MS = 50;

/** Linux counts processor time in hundredths of a second. */
const MS_PER_CLOCK_TICK = 10;

/**
 * The processor time that a process has used.
 * @param {number} pid
 */
function usedMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]?.split(' ') ?? [];
  const [userTicks, systemTicks] = fields.slice(11, 13).map(Number);
  return MS_PER_CLOCK_TICK * ((userTicks ?? 0) + (systemTicks ?? 0));
}

for (const pid of process.argv.slice(2).map(Number)) {
  let last = { usedMs: usedMs(pid), atMs: performance.now() };
  let creditMs = 0;
  setInterval(() => {
    const now = { usedMs: usedMs(pid), atMs: performance.now() };
    creditMs += SHARE * (now.atMs - last.atMs) - (now.usedMs - last.usedMs);
    creditMs = Math.max(-MAX_DEBT_MS, Math.min(creditMs, MAX_CREDIT_MS));
    last = now;
    process.kill(pid, creditMs < 0 ? 'SIGSTOP' : 'SIGCONT');
  }, TICK_MS);
}
