// Reads from /proc how much of the processor the benchmark's servers use.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { roundTo } from './statistics.js';

const IGNORED_PROGRAMS = ['ps', 'esbuild', 'sh'];
const CLOCK_TICKS_PER_SECOND = 100;
/** The beginning of /proc/PID/stat: the process id, and the program's name in parentheses. */
const PID_AND_NAME = /^.*\) /;

/** Waits for so many seconds, and returns the cores that each program has used meanwhile. */
export async function measureCores(seconds: number): Promise<Record<string, number>> {
  const before = cpuSecondsByProgram();
  await sleep(seconds * 1000);
  const coresByProgram = Object.entries(cpuSecondsByProgram()).map(([program, after]) => {
    const usedSeconds = after - (before[program] ?? 0);
    return [`cores for ${program}`, roundTo(3, usedSeconds / seconds)] as const;
  });
  return Object.fromEntries(coresByProgram);
}

/** The seconds of CPU that this process's descendants have used, by program. */
function cpuSecondsByProgram(): Record<string, number> {
  const rows = execFileSync('ps', ['-eo', 'pid=,ppid=,comm='], { encoding: 'utf8' }).trim().split('\n');
  const ownPids = new Set([String(process.pid)]);
  const seconds: Record<string, number> = {};

  for (const row of rows) {
    const [pid = '', parentPid = '', program = ''] = row.trim().split(/\s+/);
    if (!ownPids.has(parentPid) || IGNORED_PROGRAMS.includes(program)) continue;
    ownPids.add(pid);
    seconds[program] = (seconds[program] ?? 0) + cpuSecondsOf(pid);
  }
  return seconds;
}

/** This includes the process's children that have exited, since Postgres's connections come and go. */
function cpuSecondsOf(pid: string): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').replace(PID_AND_NAME, '').split(' ');
  // These fields are utime, stime, cutime and cstime.
  const ticks = fields.slice(11, 15).reduce((sum, field) => sum + Number(field), 0);
  return ticks / CLOCK_TICKS_PER_SECOND;
}
