import { readFileSync } from 'node:fs';
import type { Program } from '@wakeline/process';
import { PROGRAM_SIGNALS } from '../signals.js';

/** In /proc/PID/stat, the index of the terminal's number among the fields that follow the process's name. */
const TERMINAL_FIELD_INDEX = 4;
/** In /proc/PID/status, SigCgt is the hex mask of the signals that have handlers. SIGHUP is its lowest bit. */
const SIGHUP_IS_CAUGHT = /^SigCgt:.*[13579bdf]$/m;

/** Forwards the signals that this process receives to whichever program is running then, as an init process does. */
export function forwardSignals(currentProgram: () => Program | undefined): void {
  for (const name of [...PROGRAM_SIGNALS, 'SIGQUIT'] as const) process.on(name, () => currentProgram()?.signal(name));

  // With no terminal to hang up, SIGHUP is someone's request to reload. It would kill a program that has no handler.
  if (process.platform !== 'linux' || hasControllingTerminal()) return;
  process.on('SIGHUP', () => {
    const program = currentProgram();
    if (program && hasSighupHandler(program.pid)) program.signal('SIGHUP');
  });
}

function hasControllingTerminal(): boolean {
  // The process's name is in parentheses, and may contain spaces.
  const fieldsAfterName = readProcFile('self/stat').replace(/^.*\) /s, '');
  const terminalNumber = fieldsAfterName.split(' ')[TERMINAL_FIELD_INDEX];
  return terminalNumber !== '0';
}

function hasSighupHandler(pid: number): boolean {
  return SIGHUP_IS_CAUGHT.test(readProcFile(`${pid}/status`));
}

function readProcFile(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch {
    // The process has just ended.
    return '';
  }
}
