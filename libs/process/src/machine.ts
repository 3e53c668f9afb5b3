import { hash } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';

const HASH_CHARS = 16;

/**
 * Short hashes that identify a machine. Each is empty where the system does not provide the value.
 *
 * They are part of the name of a lock (see lock.ts), which shows an agent's successor whether the previous holder's
 * programs still run. `waitForLock` compares them with its own machine's, to learn whether it can reach the lock's
 * abstract socket, and whether a reboot has ended those programs.
 */
export interface Machine {
  /** Stays the same after a reboot. */
  id: string;
  /** Changes at each reboot. */
  boot: string;
  /** The network namespace. An abstract socket, which has a name but no file, is reachable only within its own. */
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
    // The prefix keeps this hash from matching another program's plain hash of the same id.
    return text && hash('sha256', `wakeline ${text}`).slice(0, HASH_CHARS);
  } catch {
    return '';
  }
}
