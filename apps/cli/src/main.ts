#!/usr/bin/env node
// The entry point of the `wakeline` command. It does only what must happen before the rest of the code is loaded.
import { existsSync, readFileSync } from 'node:fs';
import { logServiceLoading } from './log-loading.js';
import { installSignalGuards } from './signals.js';

installSignalGuards();
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A terminal that has hung up gives EIO, and its SIGHUP stops the command gracefully.
  if (error.code === 'EIO' && process.stdout.isTTY) return;
  // A reader such as `head` may close the pipe before the output ends, which is not a failure.
  process.exit(error.code === 'EPIPE' ? 0 : 1);
});
// If stderr fails, there is nowhere left to report that.
process.stderr.on('error', () => undefined);

const args = process.argv.slice(2);
logServiceLoading(args);

// The build saves the output of `wakeline --help`, so that printing it needs none of the slow-loading schemas.
const savedHelp = new URL('help.txt', import.meta.url);
const asksOnlyForHelp = /^(--help|-h)$/.test(args.join(' '));
if (asksOnlyForHelp && existsSync(savedHelp)) process.stdout.write(readFileSync(savedHelp));
else await import('./run-command-line.js');
