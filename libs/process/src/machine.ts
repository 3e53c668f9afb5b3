import { hash } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';

/** Short hashes of what tells machines apart. Each is empty where the system does not say. */
export interface Machine {
  /** The same after a reboot. */
  id: string;
  /** Another after each reboot. */
  boot: string;
  /** The network namespace, within which abstract sockets can be reached. */
  network: string;
}

let machine: Machine | undefined;

export function thisMachine(): Machine {
  machine ??= {
    id: hashOf(() => readFileSync('/etc/machine-id', 'utf8')),
    boot: hashOf(() => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8')),
    network: hashOf(() => readlinkSync('/proc/self/ns/net')),
  };
  return machine;
}

function hashOf(read: () => string): string {
  try {
    const text = read().trim();
    return text && hash('sha256', `wakeline ${text}`).slice(0, 16);
  } catch {
    return '';
  }
}
