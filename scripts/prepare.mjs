// Makes dist/ for a package that is packed, or installed from git.
import { existsSync } from 'node:fs';

// `npx wakeline` in a clone links the clone, and so comes here. It must not build again under a server that is running.
if (process.env.npm_command !== 'exec' || !existsSync('dist/cli.js')) {
  await import('./build.mjs');
  await import('./types.mjs');
}
