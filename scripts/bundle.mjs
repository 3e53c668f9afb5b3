import { rename } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';

/**
 * Runs esbuild with the workspace's defaults: an ES module for Node 20, which imports its npm packages at run time.
 * @param {import('esbuild').BuildOptions} options
 */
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
  // Suites that start together bundle the same file, so each renames its copy into place, and none imports half a file.
  const temporaryFile = `${outfile}.${process.pid}`;
  await bundle({ entryPoints: [file], outfile: temporaryFile });
  await rename(temporaryFile, outfile);
  return import(pathToFileURL(outfile).href);
}
