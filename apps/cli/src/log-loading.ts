import { hostname } from 'node:os';

/** The logger's number for the level `info`. */
const INFO_LEVEL = 30;

/** Writes a service's first log line before the logger is loaded, because loading takes seconds in a small pod. */
export function logLoading([command, service = '', ...flags]: string[]): void {
  const namesService = command === 'serve' && service !== '' && !service.startsWith('-');
  const asksForHelp = flags.some((flag) => /^--?h/.test(flag));
  const isQuiet = /warn|error|silent/.test(process.env.WAKELINE_LOG_LEVEL ?? '');
  if (!namesService || asksForHelp || isQuiet) return;
  const time = new Date().toISOString();
  const line = { level: INFO_LEVEL, time, pid: process.pid, hostname: hostname(), service, msg: 'loading code' };
  console.log(JSON.stringify(line));
}
