// How long the command takes to start. docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { wakeline } from '../tests/support/child.js';
import { cleanUp, tempDir } from '../tests/support/scope.js';

const STARTS = 9;

async function helpMs(): Promise<number> {
  const beganMs = performance.now();
  assert.equal(await wakeline(['--help']).exited, 0);
  return performance.now() - beganMs;
}

async function devMs(data: string): Promise<number> {
  const beganMs = performance.now();
  const dev = wakeline(['dev', '--data', data, '--port', 0, '--nats-port', 0]);
  const { stdout } = dev.process;
  assert(stdout);
  // Not by `prints`, whose pauses would count.
  while (!dev.stdout.includes('is ready'))
    await Promise.race([
      once(stdout, 'data'),
      dev.exited.then(() => assert(dev.stdout.includes('is ready'), dev.stderr)),
    ]);
  const ms = performance.now() - beganMs;
  assert.equal(await dev.kill('SIGTERM'), 0);
  return ms;
}

async function repeat(count: number, start: () => Promise<number>): Promise<object> {
  const times: number[] = [];
  while (times.length < count) times.push(Math.round(await start()));
  times.sort((a, b) => a - b);
  return { medianMs: times[count >> 1], slowestMs: times.at(-1) };
}

try {
  const data = tempDir();
  console.table({
    '--help': await repeat(STARTS, helpMs),
    'dev, in a new folder': await repeat(1, () => devMs(data)),
    'dev, again': await repeat(STARTS, () => devMs(data)),
  });
} finally {
  await cleanUp();
}
