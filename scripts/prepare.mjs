// npm's `prepare` script. It builds dist/ for a package that is packed, or installed from git.
import { existsSync } from 'node:fs';

// `npx wakeline` in a clone links the clone, which also runs this script. That must not rebuild dist/ under a running
// server.
const isNpxInBuiltClone = process.env.npm_command === 'exec' && existsSync('dist/cli.js');
if (!isNpxInBuiltClone) {
  await import('./build.mjs');
  await import('./types.mjs');
}
