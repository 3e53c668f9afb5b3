// Reads the peak resident memory of a benchmark's child processes from /proc, so it works only on Linux.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Child } from '../../tests/support/child.js';

const PEAK_RESIDENT_KIB = /VmHWM:\s+(\d+)/;
const POLL_EVERY_MS = 50;

/** Returns undefined once the process has exited. */
export function peakMibOf({ process: { pid } }: Child): number | undefined {
  try {
    const kib = PEAK_RESIDENT_KIB.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1];
    return kib ? Math.round(Number(kib) / 1024) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Waits for a command to exit, and returns the peak memory of `measured`. It polls, since /proc forgets an ended
 * process.
 */
export async function peakMibUntilExit(command: Child, measured = command): Promise<number> {
  let peakMib = 0;
  let hasExited = false;
  while (!hasExited) {
    peakMib = peakMibOf(measured) ?? peakMib;
    hasExited = await Promise.race([command.exited.then(() => true), sleep(POLL_EVERY_MS, false)]);
  }
  return peakMib;
}
