import { rename } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';

/** @param {import('esbuild').BuildOptions} options */
export function bundle(options) {
  return build({ bundle: true, packages: 'external', platform: 'node', format: 'esm', target: 'node20', ...options });
}

/**
 * Imports a TypeScript file of this workspace, which Node 20 can't do by itself.
 * @param {string} file
 * @returns {Promise<any>}
 */
export async function importSource(file) {
  const outfile = resolve('node_modules/.cache/wakeline', `${basename(file, '.ts')}.mjs`);
  // Suites that start together bundle the same file, and none may import what another has only half written.
  const draft = `${outfile}.${process.pid}`;
  await bundle({ entryPoints: [file], outfile: draft });
  await rename(draft, outfile);
  return import(pathToFileURL(outfile).href);
}
