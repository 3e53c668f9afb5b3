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
 * @returns {Promise<Record<string, Function>>}
 */
export async function importSource(file) {
  const outfile = resolve('node_modules/.cache/wakeline', `${basename(file, '.ts')}.mjs`);
  await bundle({ entryPoints: [file], outfile });
  return import(pathToFileURL(outfile).href);
}
