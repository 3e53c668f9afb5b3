import { spawn, type ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';

/**
 * The watchdog keeps the last list of process groups that it was sent. It kills those groups when its input ends,
 * which happens however this process dies.
 */
const SCRIPT = `trap "" HUP INT QUIT TERM USR1 USR2; while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done`;

const groups = new Set<number>();
let watchdog: ChildProcess | undefined;

/** Starts the one watchdog of this process. Call it before a group is started, so that `watch` takes no time. */
export function startWatchdog(): ChildProcess {
  if (watchdog) return watchdog;
  const started = spawn('/bin/sh', ['-c', SCRIPT], { cwd: '/', detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
  const forget = (): void => {
    if (watchdog === started) watchdog = undefined;
  };
  started.on('error', forget).on('exit', forget).unref();
  (started.stdin as Socket | null)?.on('error', forget).unref();
  watchdog = started;
  return started;
}

/** Has a process group killed if this process dies before `unwatch` is called. */
export function watch(group: number): void {
  groups.add(group);
  sendGroups();
}

export function unwatch(group: number): void {
  if (groups.delete(group)) sendGroups();
}

function sendGroups(): void {
  startWatchdog().stdin?.write(`${[...groups].join(' ')}\n`);
}
