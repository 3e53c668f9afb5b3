import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { tempDir } from './scope.js';

/** The built script of the thread that runs PGlite. */
export const EMBEDDED_WORKER = resolve('dist/embedded-worker.js');

const CACHE = resolve('node_modules/.cache/wakeline');

/**
 * Creates a data folder whose `views` already hold an empty embedded database. PGlite takes several seconds to create a
 * database, so this copies a template that is cached for each version of PGlite.
 */
export async function dataWithEmptyViews(): Promise<string> {
  const manifest = readFileSync('node_modules/@electric-sql/pglite/package.json', 'utf8');
  const { version } = JSON.parse(manifest) as { version: string };
  const template = join(CACHE, `pglite-${version}`);
  if (!existsSync(template)) await createTemplate(template);
  const data = tempDir();
  cpSync(template, join(data, 'views'), { recursive: true });
  return data;
}

/**
 * Test files that run at once may each create a template. The first to finish renames its own into place, atomically.
 */
async function createTemplate(template: string): Promise<void> {
  const { openEmbedded } = await import('@wakeline/projection');
  mkdirSync(CACHE, { recursive: true });
  const draft = mkdtempSync(`${template}.`);
  const database = await openEmbedded(draft, { worker: EMBEDDED_WORKER });
  await database.destroy();
  try {
    renameSync(draft, template);
  } catch (error) {
    if (!existsSync(template)) throw error;
    rmSync(draft, { recursive: true });
  }
}
