import { fstatSync } from 'node:fs';
import type { ProgramOptions } from '@wakeline/process';
import { stderrRelay, stdoutRelay } from '../output-relay.js';

/**
 * Returns the options that give a supervised program this process's stdin, stdout and stderr. The program inherits a
 * stream directly, except in these cases, where the stream is relayed through a pipe:
 *
 * - Stderr, always, because its last lines become the reason of a failure.
 * - A socket, such as systemd or a Node parent gives, because the program could not open that as /dev/stdout.
 * - A file as stdout, because the program would truncate the file by opening /dev/stdout.
 */
export function shareStandardStreams(): ProgramOptions {
  const stdoutStats = fstatSync(1);
  const inherit = { stdin: !fstatSync(0).isSocket(), stdout: !stdoutStats.isSocket() && !stdoutStats.isFile() };
  if (!inherit.stdin) process.stdin.on('error', () => undefined);

  return {
    inherit,
    stdin: inherit.stdin ? undefined : process.stdin,
    onStdout: stdoutRelay.write,
    onStderr: stderrRelay.write,
  };
}
