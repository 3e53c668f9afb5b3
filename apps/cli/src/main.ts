#!/usr/bin/env node
import { existsSync, readFileSync } from 'node:fs';
import { logLoading } from './log-loading.js';
import { guardSignals } from './signals.js';

guardSignals();
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A terminal that has hung up gives EIO, and its SIGHUP stops the command in good order.
  if (error.code === 'EIO' && process.stdout.isTTY) return;
  // A reader such as `head` may leave before the output ends.
  process.exit(error.code === 'EPIPE' ? 0 : 1);
});
// If stderr fails, there is nowhere left to say so.
process.stderr.on('error', () => undefined);

logLoading(process.argv.slice(2));

// The build keeps what the program itself prints for this, so that it needs no schema made.
const help = new URL('help.txt', import.meta.url);
if (/^(--help|-h)$/.test(process.argv.slice(2).join(' ')) && existsSync(help)) process.stdout.write(readFileSync(help));
else await import('./run.js');
