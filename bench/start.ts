// Measures how long `wakeline --help` and `wakeline dev` take to start. docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { wakeline } from '../tests/support/child.js';
import { cleanUp, tempDir } from '../tests/support/scope.js';
import { medianOf } from './support/statistics.js';

const START_COUNT = 9;

async function timeHelp(): Promise<number> {
  const beganMs = performance.now();
  assert.equal(await wakeline(['--help']).exited, 0);
  return performance.now() - beganMs;
}

async function timeDevStart(dataDir: string): Promise<number> {
  const beganMs = performance.now();
  const dev = wakeline(['dev', '--data', dataDir, '--port', 0, '--nats-port', 0]);
  const { stdout } = dev.process;
  assert(stdout);

  // `Child.prints` polls, and its pauses would count as start time. So this wakes on each piece of output instead.
  const isReady = (): boolean => dev.stdout.includes('is ready');
  while (!isReady()) {
    const failsIfExited = dev.exited.then(() => assert(isReady(), dev.stderr));
    await Promise.race([once(stdout, 'data'), failsIfExited]);
  }
  const startMs = performance.now() - beganMs;

  assert.equal(await dev.kill('SIGTERM'), 0);
  return startMs;
}

async function measureStarts(count: number, start: () => Promise<number>): Promise<object> {
  const timesMs: number[] = [];
  while (timesMs.length < count) timesMs.push(Math.round(await start()));
  return { medianMs: medianOf(timesMs), slowestMs: Math.max(...timesMs) };
}

try {
  const dataDir = tempDir();
  console.table({
    '--help': await measureStarts(START_COUNT, timeHelp),
    'dev, in a new folder': await measureStarts(1, () => timeDevStart(dataDir)),
    'dev, again': await measureStarts(START_COUNT, () => timeDevStart(dataDir)),
  });
} finally {
  await cleanUp();
}
