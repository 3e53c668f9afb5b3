import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdtempSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defer } from './scope.js';

const SHARED_MEMORY = '/dev/shm';
const NEEDED_BYTES = 4 * 2 ** 30;

/**
 * Creates a folder in memory for the files of a test run, if the system has enough shared memory. `wakeline dev` has
 * nats-server sync each write, which costs nothing there.
 */
export function memoryFolder(): string | undefined {
  if (!existsSync(SHARED_MEMORY)) return undefined;
  const { bavail, bsize } = statfsSync(SHARED_MEMORY);
  if (bavail * bsize < NEEDED_BYTES) return undefined;
  const folder = mkdtempSync(join(SHARED_MEMORY, 'tests-'));
  defer(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  // Under root, Postgres runs as another user.
  chmodSync(folder, 0o755);
  return canRunPrograms(folder) ? folder : undefined;
}

/** Tests write programs and run them, which a container's shared memory often forbids. */
function canRunPrograms(folder: string): boolean {
  const program = join(folder, 'probe');
  writeFileSync(program, '#!/bin/sh\n', { mode: 0o755 });
  return spawnSync(program).status === 0;
}
