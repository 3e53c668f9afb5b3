import { createRequire } from 'node:module';
import { setFlagsFromString } from 'node:v8';
import { messageOf, WakelineError } from '@wakeline/domain';
import type { Option } from 'commander';
import { exitWhenFlushed } from './exit.js';
import { printable } from './output.js';
import { createProgram } from './program.js';
import { noteFuturePoints } from './times.js';

// On a large machine V8 lets the heap grow fourfold between collections, and a replay makes garbage quickly.
setFlagsFromString('--heap-growing-percent=60');

const { version } = createRequire(import.meta.url)('../package.json') as { version: string };
const program = createProgram(process.argv.slice(2), version);
let json = false;
let options: readonly Option[] = [];
program.hook('preAction', (_, command) => {
  json = command.optsWithGlobals<{ json?: boolean }>().json === true;
  options = command.options;
  if (!json) noteFuturePoints(command);
});

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = 1;
  const problem = error instanceof WakelineError ? error : new WakelineError('internal', messageOf(error));
  const flagOf = (field: string): string => options.find((one) => one.attributeName() === field)?.long ?? field;
  const message = problem.message.replace(/(?<![\w.])\w+(?= is required)/g, flagOf);
  console.error(json ? JSON.stringify(problem) : `wakeline: ${message.split('\n').map(printable).join('\n')}`);
}
await exitWhenFlushed();
