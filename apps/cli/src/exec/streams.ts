import { fstatSync } from 'node:fs';
import type { ProgramOptions } from '@wakeline/process';
import { stderrRelay, stdoutRelay } from '../relay.js';

/**
 * Gives a program this process's standard streams. Stderr always goes through us, because its end is the reason of a
 * failure. So does a socket, such as systemd or a Node parent gives, which the program could not open as /dev/stdout.
 * So does a file as stdout, which the program would empty by opening it under that name.
 */
export function ownStreams(): ProgramOptions {
  const stdout = fstatSync(1);
  const inherit = { stdin: !fstatSync(0).isSocket(), stdout: !stdout.isSocket() && !stdout.isFile() };
  return {
    inherit,
    stdin: inherit.stdin ? undefined : process.stdin.on('error', () => undefined),
    onStdout: stdoutRelay.write,
    onStderr: stderrRelay.write,
  };
}
