// Importing this module runs the command that `process.argv` names, prints any error, and exits the process.
import { createRequire } from 'node:module';
import { setFlagsFromString } from 'node:v8';
import { messageOf, WakelineError } from '@wakeline/domain';
import type { Option } from 'commander';
import { exitWhenFlushed } from './exit.js';
import { sanitizeLine } from './output.js';
import { createProgram } from './program.js';
import { warnOfFutureTimes } from './times.js';

/** Matches `timeoutMs` in "timeoutMs is required", but not a nested field such as `budget.steps`. */
const REQUIRED_FIELD = /(?<![\w.])\w+(?= is required)/g;

// On a large machine V8 lets the heap grow fourfold between collections, and a replay creates garbage quickly.
setFlagsFromString('--heap-growing-percent=60');

const { version } = createRequire(import.meta.url)('../package.json') as { version: string };
const program = createProgram(process.argv.slice(2), version);

let shouldPrintJson = false;
let commandOptions: readonly Option[] = [];
program.hook('preAction', (_, command) => {
  shouldPrintJson = command.optsWithGlobals<{ json?: boolean }>().json === true;
  commandOptions = command.options;
  if (!shouldPrintJson) warnOfFutureTimes(command);
});

try {
  await program.parseAsync();
} catch (thrown) {
  process.exitCode = 1;
  const error = thrown instanceof WakelineError ? thrown : new WakelineError('internal', messageOf(thrown));
  console.error(shouldPrintJson ? JSON.stringify(error) : formatError(error, commandOptions));
}
await exitWhenFlushed();

/** The API names a missing field as `timeoutMs`. The user knows that field as `--timeout-ms`, so the flag is shown. */
function formatError(error: WakelineError, options: readonly Option[]): string {
  const flagOf = (field: string): string => options.find((option) => option.attributeName() === field)?.long ?? field;
  const lines = error.message.replace(REQUIRED_FIELD, flagOf).split('\n');
  return `wakeline: ${lines.map(sanitizeLine).join('\n')}`;
}
