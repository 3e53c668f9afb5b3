// bench/limits.ts preloads this file into each process that it measures. It prints the process's CPU time and memory to
// stderr, on SIGWINCH and at exit.
import { readFileSync, writeFileSync, writeSync } from 'node:fs';

const STDERR = 2;

let reportCount = 0;

function printUsage() {
  const { user, system } = process.cpuUsage();
  // `getrusage` would not do: its peak includes the memory of the process that started this one.
  const status = readFileSync('/proc/self/status', 'utf8');
  const nowMib = Number(/VmRSS:\s*(\d+)/.exec(status)?.[1]) / 1024;
  const peakMib = Number(/VmHWM:\s*(\d+)/.exec(status)?.[1]) / 1024;
  const usage = { cpuMs: (user + system) / 1000, nowMib, peakMib };

  // This resets the peak, so that the next report has the peak since this report.
  writeFileSync('/proc/self/clear_refs', '5');
  reportCount++;
  writeSync(STDERR, `usage ${reportCount} ${JSON.stringify(usage)}\n`);
}

process.on('SIGWINCH', printUsage);
process.on('exit', printUsage);
