import { hostname } from 'node:os';

/** The logger's number for the level `info`. */
const INFO_LEVEL = 30;

/**
 * If the arguments are `serve <service>`, prints the service's first log line. The line is written without the logger,
 * because loading the code takes seconds in a small pod, and the service would be silent until then.
 */
export function logServiceLoading([command, service = '', ...flags]: string[]): void {
  const startsService = command === 'serve' && service !== '' && !service.startsWith('-');
  const asksForHelp = flags.some((flag) => /^--?h/.test(flag));
  const isQuiet = /warn|error|silent/.test(process.env.WAKELINE_LOG_LEVEL ?? '');
  if (!startsService || asksForHelp || isQuiet) return;

  const time = new Date().toISOString();
  const line = { level: INFO_LEVEL, time, pid: process.pid, hostname: hostname(), service, msg: 'loading code' };
  console.log(JSON.stringify(line));
}
