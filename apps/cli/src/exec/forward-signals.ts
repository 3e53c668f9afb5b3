import { readFileSync } from 'node:fs';
import type { Program } from '@wakeline/process';
import { PROGRAM_SIGNALS } from '../signals.js';

/** Passes signals on to the program that runs at the time, as an init process does. */
export function forwardSignals(running: () => Program | undefined): void {
  for (const name of [...PROGRAM_SIGNALS, 'SIGQUIT'] as const) process.on(name, () => running()?.signal(name));

  // With no terminal to hang up, SIGHUP is someone's request to reload. It would kill a program that has no handler.
  if (process.platform !== 'linux' || hasControllingTerminal()) return;
  process.on('SIGHUP', () => {
    const program = running();
    if (program && handlesHangup(program.pid)) program.signal('SIGHUP');
  });
}

function hasControllingTerminal(): boolean {
  const fieldsAfterName = readProc('self/stat').replace(/^.*\) /s, '');
  const terminal = fieldsAfterName.split(' ')[4];
  return terminal !== '0';
}

/** SIGHUP is the lowest bit in the mask of the signals that a process catches. */
function handlesHangup(pid: number): boolean {
  return /^SigCgt:.*[13579bdf]$/m.test(readProc(`${pid}/status`));
}

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch {
    // The process has just ended.
    return '';
  }
}
