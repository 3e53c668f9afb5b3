import { hash } from 'node:crypto';
import { WakelineError } from '@wakeline/domain';
import { buildAuthorizationHeaders, tokenFromEnvironment } from '@wakeline/sdk';
import type { Host } from '@wakeline/service';
import { Gauge } from 'prom-client';
import type { Worker } from './worker.js';

const BEARER_PREFIX = /^Bearer +/i;

/**
 * Adds a worker's readiness check, its metrics and the page `/worker/unsaved` to the HTTP server of the worker's
 * service.
 */
export function registerMonitoring({ checks, metrics, pages, config }: Host, worker: Worker): void {
  checks.set('worker', () => worker.status().unready);

  const addGauge = (name: string, help: string, read: () => number): Gauge =>
    new Gauge({
      name: `wakeline_worker_${name}`,
      help,
      registers: [metrics],
      collect() {
        this.set(read());
      },
    });
  addGauge('agents', "Conversations' agents that this worker holds", () => worker.status().agents.length);
  addGauge('turns', 'Turns that this worker is answering', () => worker.status().turns);
  addGauge('runs', 'Runs that this worker is executing', () => worker.status().runs);
  addGauge('unsaved_replies', 'Replies that this worker could not save', () => worker.unsaved().length);

  pages.set('unsaved', async (authorizationHeader = '') => {
    await checkMayReadUnsaved(authorizationHeader, config);
    return { items: worker.unsaved(), next: null };
  });
}

/**
 * Unsaved replies are needed exactly when the other services don't answer. So only tokens that this process can check
 * by itself are accepted: its own, and those whose hashes are in its settings. If it knows no token at all, anyone may
 * read.
 */
async function checkMayReadUnsaved(authorizationHeader: string, config: Host['config']): Promise<void> {
  const [ownHeader] = Object.values(await buildAuthorizationHeaders(tokenFromEnvironment));
  const ownHash = ownHeader ? hashBearerToken(ownHeader) : undefined;
  const acceptedHashes = [ownHash, config.adminTokenSha256, config.workerTokenSha256].filter(Boolean);

  if (acceptedHashes.length > 0 && !acceptedHashes.includes(hashBearerToken(authorizationHeader))) {
    throw new WakelineError('unauthenticated', "This needs the worker's own token", { reason: 'invalid_token' });
  }
}

function hashBearerToken(authorizationHeader: string): string {
  return hash('sha256', authorizationHeader.replace(BEARER_PREFIX, '').trim());
}
