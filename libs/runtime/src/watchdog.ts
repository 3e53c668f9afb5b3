import { spawn, type ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';

/** It keeps the last list that it was sent, and kills those groups when our end of its pipe closes, as it does however we die. */
const SCRIPT = `trap "" HUP INT TERM; while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done`;

const groups = new Set<number>();
let watchdog: ChildProcess | undefined;

/** Call it before a group is started, so that no time passes between that and `watch`. One serves the whole process. */
export function startWatchdog(): ChildProcess {
  if (watchdog) return watchdog;
  const started = spawn('/bin/sh', ['-c', SCRIPT], { cwd: '/', detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
  const gone = (): void => void (watchdog === started && (watchdog = undefined));
  started.on('error', gone).on('exit', gone).unref();
  (started.stdin as Socket | null)?.on('error', () => undefined).unref();
  return (watchdog = started);
}

/** Has a process group killed if this process dies, until the function that it returns is called. */
export function watch(group: number): () => void {
  const tell = (): void => void startWatchdog().stdin?.write(`${[...groups].join(' ')}\n`);
  groups.add(group);
  tell();
  return () => void (groups.delete(group) && tell());
}
