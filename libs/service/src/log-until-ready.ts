import { setTimeout as sleep } from 'node:timers/promises';
import type { Host } from './host.js';

const CHECK_MS = 1000;
const REPEAT_MS = 30_000;

/** Logs what a starting service waits for, whenever that changes, and at last that the service is ready. */
export async function logUntilReady(service: string, host: Host): Promise<void> {
  let logged = { waitsFor: '', atMs: 0 };
  while (!host.draining.signal.aborted) {
    const waitsFor = host.unready().join('; ');
    if (!waitsFor) return host.logger.info({ service }, 'ready');
    if (waitsFor !== logged.waitsFor || performance.now() - logged.atMs >= REPEAT_MS) {
      host.logger.info({ service, waitsFor }, 'not ready yet');
      logged = { waitsFor, atMs: performance.now() };
    }
    await sleep(CHECK_MS, undefined, { ref: false });
  }
}
