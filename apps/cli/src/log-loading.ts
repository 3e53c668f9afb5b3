import { hostname } from 'node:os';

/** Writes a service's first log line before the logger is loaded, because loading takes seconds in a small pod. */
export function logLoading([command, service, ...flags]: string[]): void {
  const isServing = command === 'serve' && !/^(-|$)/.test(service ?? '') && !flags.some((flag) => /^--?h/.test(flag));
  const isQuiet = /warn|error|silent/.test(process.env.WAKELINE_LOG_LEVEL ?? '');
  if (!isServing || isQuiet) return;
  const time = new Date().toISOString();
  console.log(
    JSON.stringify({ level: 30, time, pid: process.pid, hostname: hostname(), service, msg: 'loading code' }),
  );
}
