// Bundles the workspace into dist/. Libraries and apps go in; packages from npm stay outside.
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative } from 'node:path';
import { build } from 'vite';
import { bundle } from './bundle.mjs';

rmSync('dist', { recursive: true, force: true });
await bundle({
  entryPoints: {
    cli: 'apps/cli/src/main.ts',
    index: 'libs/sdk/src/package.ts',
    browser: 'libs/sdk/src/browser.ts',
    worker: 'libs/runtime/src/package.ts',
    'embedded-worker': 'libs/projection/src/embedded-worker.ts',
  },
  outdir: 'dist',
  splitting: true,
});
chmodSync('dist/cli.js', 0o755);
await build({ root: 'apps/dashboard', logLevel: 'warn' });

const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
execFileSync(process.execPath, [tsc, '-p', 'tsconfig.types.json'], { stdio: 'inherit' });
// Only this workspace knows the names @wakeline/….
for (const name of readdirSync('dist/types', { recursive: true, encoding: 'utf8' })) {
  if (!name.endsWith('.d.ts')) continue;
  const file = join('dist/types', name);
  const source = readFileSync(file, 'utf8');
  writeFileSync(
    file,
    source.replace(/@wakeline\/(\w+)/g, (_, lib) => relative(dirname(file), `dist/types/${lib}/src/index.js`)),
  );
}
