import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const cleanups: (() => unknown)[] = [];

/** Has something undone when the test file, or the benchmark, ends. */
export function defer(cleanup: () => unknown): void {
  cleanups.push(cleanup);
}

export function cleanUp(): Promise<void> {
  return undoFrom(0);
}

/** Returns how to undo only what is deferred from now on. */
export function scope(): () => Promise<void> {
  const { length } = cleanups;
  return () => undoFrom(length);
}

async function undoFrom(first: number): Promise<void> {
  for (const cleanup of cleanups.splice(first).reverse()) await cleanup();
}

export function tempDir(): string {
  const dir = mkdtempSync(join(process.env.TEST_FOLDER || tmpdir(), 'wakeline-'));
  defer(() => rm(dir, { recursive: true, force: true, maxRetries: 5 }));
  return dir;
}
