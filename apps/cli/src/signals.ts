// How the CLI's process reacts to operating-system signals.
import { closeSync } from 'node:fs';
import { isatty } from 'node:tty';

const TERMINAL_FDS = [0, 1, 2].filter((fd) => isatty(fd));

/**
 * Whether this process began on a terminal, and not under `nohup`. `nohup` takes stdout and stderr off the terminal,
 * and on Linux stdin too. `nohup` also sets SIGHUP to be ignored, but Node undoes that as it starts.
 */
const IS_ON_TERMINAL = TERMINAL_FDS.some((fd) => fd !== 0 || process.platform === 'linux');

const STOP_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGXCPU'] as const;

/** Signals whose meaning each program chooses. `exec` forwards them, and other long-lived commands ignore them. */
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

const stopController = new AbortController();

function ignore(): void {}

/** Replaces Node's harmful defaults for signals and terminals. It runs before every command. */
export function installSignalGuards(): void {
  // Without a listener, SIGUSR1 opens Node's debugger, through which any user of this machine could run code here.
  process.on('SIGUSR1', ignore);
  if (!IS_ON_TERMINAL) process.on('SIGHUP', ignore);
  // As it exits, Node restores the settings of each terminal that is still open, and aborts if one has hung up.
  process.on('exit', () => {
    for (const fd of TERMINAL_FDS) {
      if (!isatty(fd)) closeSync(fd);
    }
  });
}

/**
 * Lets a long-lived command stop gracefully. From this call on, a signal such as SIGTERM no longer ends the process.
 * It aborts the returned `AbortSignal` instead, with the signal's name as the reason.
 *
 * A command that forwards SIGQUIT to a program turns `shouldStopOnQuit` off.
 */
export function listenForStop({ shouldStopOnQuit = true } = {}): AbortSignal {
  const stopSignals: NodeJS.Signals[] = [...STOP_SIGNALS];
  if (shouldStopOnQuit) stopSignals.push('SIGQUIT');
  if (IS_ON_TERMINAL) stopSignals.push('SIGHUP');

  for (const name of stopSignals) process.on(name, () => stopController.abort(name));
  for (const name of PROGRAM_SIGNALS) process.on(name, ignore);
  return stopController.signal;
}

/** Resolves `delayMs` after a signal has asked the command to stop. Without `listenForStop`, it never resolves. */
export async function waitAfterStop(delayMs: number): Promise<void> {
  await whenAborted(stopController.signal);
  await new Promise((resolve) => setTimeout(resolve, delayMs));
}

export function whenAborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve();
    else signal.addEventListener('abort', () => resolve());
  });
}
