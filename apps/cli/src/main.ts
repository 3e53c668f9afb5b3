#!/usr/bin/env node
import { existsSync, readFileSync } from 'node:fs';

// A reader such as `head` may leave before the output ends.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

// The build keeps what the program itself prints for this, so that it needs no schema made.
const help = new URL('help.txt', import.meta.url);
if (/^(--help|-h)$/.test(process.argv.slice(2).join(' ')) && existsSync(help)) process.stdout.write(readFileSync(help));
else await import('./run.js');
