// Adds the package's type declarations to dist/. Only a package that is packed or installed needs them.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative } from 'node:path';

const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
execFileSync(process.execPath, [tsc, '-p', 'tsconfig.types.json'], { stdio: 'inherit' });

// The names `@wakeline/…` resolve only inside this workspace, so they are replaced with relative paths.
for (const name of readdirSync('dist/types', { recursive: true, encoding: 'utf8' })) {
  if (!name.endsWith('.d.ts')) continue;
  const file = join('dist/types', name);
  const source = readFileSync(file, 'utf8');
  const rewritten = source.replace(/@wakeline\/(\w+)/g, (_, lib) =>
    relative(dirname(file), `dist/types/libs/${lib}/src/index.js`),
  );
  writeFileSync(file, rewritten);
}
