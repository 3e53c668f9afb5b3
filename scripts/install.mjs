// Runs `npm ci` unless every dependency is installed at its pinned version. So `npm start` and `npm test` work on a
// fresh clone, and after a pull that changed the dependencies.
import { execSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

/** @type {Record<'dependencies' | 'devDependencies', Record<string, string>>} */
const { dependencies, devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

const isUpToDate = Object.entries({ ...dependencies, ...devDependencies }).every(([name, version]) => {
  const manifest = `node_modules/${name}/package.json`;
  return existsSync(manifest) && JSON.parse(readFileSync(manifest, 'utf8')).version === version;
});

if (!isUpToDate) execSync('npm ci --include=dev --ignore-scripts --no-audit --no-fund', { stdio: 'inherit' });
