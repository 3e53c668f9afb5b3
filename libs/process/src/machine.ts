import { hash } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';

const HASH_CHARS = 16;

/**
 * Short hashes that identify a machine. They are part of a lock's name, so that a waiter can tell whether it is on the
 * holder's machine. Each is empty where the system does not provide the value.
 */
export interface Machine {
  /** Stays the same after a reboot. */
  id: string;
  /** Changes at each reboot. */
  boot: string;
  /** The network namespace, within which abstract sockets can be reached. */
  network: string;
}

let machine: Machine | undefined;

/** The identity of the machine that this process runs on. It is read only once. */
export function thisMachine(): Machine {
  machine ??= {
    id: hashOf(() => readFileSync('/etc/machine-id', 'utf8')),
    boot: hashOf(() => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8')),
    network: hashOf(() => readlinkSync('/proc/self/ns/net')),
  };
  return machine;
}

/** A short hash of the text that `read` returns, or '' if the text is empty or can't be read. */
function hashOf(read: () => string): string {
  try {
    const text = read().trim();
    return text && hash('sha256', `wakeline ${text}`).slice(0, HASH_CHARS);
  } catch {
    return '';
  }
}
