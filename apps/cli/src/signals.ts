import { closeSync } from 'node:fs';
import { isatty } from 'node:tty';

const TERMINAL_FDS = [0, 1, 2].filter((fd) => isatty(fd));

/**
 * Whether this process began on a terminal. `nohup` takes stdout and stderr off the terminal, and on Linux stdin too.
 * It also has SIGHUP ignored, but Node undoes that as it starts.
 */
const IS_ON_TERMINAL = TERMINAL_FDS.some((fd) => fd !== 0 || process.platform === 'linux');

const STOP_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGXCPU'] as const;

/** Signals whose meaning each program chooses. `exec` passes them on, and other long-lived commands ignore them. */
export const PROGRAM_SIGNALS = [
  'SIGUSR1',
  'SIGUSR2',
  'SIGALRM',
  'SIGVTALRM',
  'SIGWINCH',
  'SIGURG',
  'SIGIO',
  'SIGPWR',
  'SIGSTKFLT',
] as const;

const stop = new AbortController();

function ignore(): void {}

/** What every command does first. */
export function guardSignals(): void {
  // Without a listener, SIGUSR1 opens Node's debugger, through which anyone on this machine could run code as us.
  process.on('SIGUSR1', ignore);
  if (!IS_ON_TERMINAL) process.on('SIGHUP', ignore);
  // As it exits, Node restores the settings of each terminal that is still open, and aborts if that one has hung up.
  process.on('exit', () => {
    for (const fd of TERMINAL_FDS) if (!isatty(fd)) closeSync(fd);
  });
}

/**
 * Makes this a long-lived command, which signals stop gracefully. The result aborts, with the signal's name as its
 * reason, when the process is asked to stop. A command that passes SIGQUIT on to a program is not stopped by it.
 */
export function stopSignal({ stopsOnQuit = true } = {}): AbortSignal {
  const names: NodeJS.Signals[] = [...STOP_SIGNALS];
  if (stopsOnQuit) names.push('SIGQUIT');
  if (IS_ON_TERMINAL) names.push('SIGHUP');
  for (const name of names) process.on(name, () => stop.abort(name));
  for (const name of PROGRAM_SIGNALS) process.on(name, ignore);
  return stop.signal;
}

/** Resolves `delayMs` after a signal has asked a long-lived command to stop. For any other command it never does. */
export async function afterStop(delayMs: number): Promise<void> {
  await aborted(stop.signal);
  await new Promise((resolve) => setTimeout(resolve, delayMs));
}

export function aborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener('abort', () => resolve())));
}
