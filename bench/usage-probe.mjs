// Preloaded into a process under measurement. It prints what the process has used, on SIGWINCH and at its exit.
import { readFileSync, writeFileSync, writeSync } from 'node:fs';

let reports = 0;

function report() {
  const { user, system } = process.cpuUsage();
  // `getrusage` would not do: its peak includes the memory of the process that started this one.
  const status = readFileSync('/proc/self/status', 'utf8');
  const nowMib = Number(/VmRSS:\s*(\d+)/.exec(status)?.[1]) / 1024;
  const peakMib = Number(/VmHWM:\s*(\d+)/.exec(status)?.[1]) / 1024;
  const usage = { cpuMs: (user + system) / 1000, nowMib, peakMib };
  // The next report has the peak since this one.
  writeFileSync('/proc/self/clear_refs', '5');
  writeSync(2, `usage ${++reports} ${JSON.stringify(usage)}\n`);
}

process.on('SIGWINCH', report);
process.on('exit', report);
