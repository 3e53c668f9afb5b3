import { spawn, type ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';

/**
 * The watchdog keeps the last list of process groups that it was sent. It kills those groups when its input ends,
 * which happens however this process dies. It ignores the usual signals, so that a signal which ends this process does
 * not end the watchdog too.
 */
const WATCHDOG_SCRIPT = `trap "" HUP INT QUIT TERM USR1 USR2; while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done`;

const watchedGroups = new Set<number>();
let watchdog: ChildProcess | undefined;

/**
 * Starts this process's one watchdog: a shell that kills this process's programs if this process dies. Call it before a
 * program is started, so that `watchGroup` takes no time.
 */
export function startWatchdog(): ChildProcess {
  if (watchdog) return watchdog;

  const started = spawn('/bin/sh', ['-c', WATCHDOG_SCRIPT], {
    cwd: '/',
    // In its own process group, the watchdog survives a SIGKILL to this process's group.
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const forget = (): void => {
    if (watchdog === started) watchdog = undefined;
  };
  started.on('error', forget).on('exit', forget).unref();
  (started.stdin as Socket | null)?.on('error', forget).unref();
  watchdog = started;
  return started;
}

/** Makes the watchdog kill a process group if this process dies before `unwatchGroup` is called. */
export function watchGroup(groupId: number): void {
  watchedGroups.add(groupId);
  sendGroups();
}

export function unwatchGroup(groupId: number): void {
  if (watchedGroups.delete(groupId)) sendGroups();
}

function sendGroups(): void {
  startWatchdog().stdin?.write(`${[...watchedGroups].join(' ')}\n`);
}
