import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const cleanups: (() => unknown)[] = [];

/** Registers a cleanup to run when the test file, or the benchmark, ends. Cleanups run in reverse order. */
export function defer(cleanup: () => unknown): void {
  cleanups.push(cleanup);
}

/** Runs all deferred cleanups. */
export function cleanUp(): Promise<void> {
  return runCleanupsFrom(0);
}

/** Returns a function that runs only the cleanups that are deferred from now on. */
export function scope(): () => Promise<void> {
  const { length } = cleanups;
  return () => runCleanupsFrom(length);
}

async function runCleanupsFrom(first: number): Promise<void> {
  for (const cleanup of cleanups.splice(first).reverse()) await cleanup();
}

/** Creates a folder that is removed when the test file ends. */
export function tempDir(): string {
  const dir = mkdtempSync(join(process.env.TEST_FOLDER || tmpdir(), 'wakeline-'));
  defer(() => rm(dir, { recursive: true, force: true, maxRetries: 5 }));
  return dir;
}
