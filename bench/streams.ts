// Opens as many live event streams as one gateway allows, and measures its memory and how soon an event reaches them
// all. docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { findOrDownloadNats } from '../apps/cli/src/dev/nats-binary.js';
import type { Stream } from '../tests/support/api.js';
import { cleanUp, startDev, until, wakeline } from '../tests/support/index.js';
import { startLocalPostgres } from '../tests/support/postgres.js';
import { percentilesOf } from './support/statistics.js';

const STREAM_COUNT = Number(process.env.STREAMS ?? 20_000);
const OPENED_AT_ONCE = 100;
const EVENT_COUNT = 20;

try {
  process.env.TEST_NATS_SERVER = (await findOrDownloadNats(console.error)).path;
  const databaseUrl = await startLocalPostgres({ fsync: true });
  const { api, url, natsUrl } = await startDev({ env: { WAKELINE_DATABASE_URL: databaseUrl } });
  const residentMib = async (): Promise<number> =>
    Math.round((await api.metric('process_resident_memory_bytes')) / 2 ** 20);
  const beforeMib = await residentMib();

  const streams: Stream[] = [];
  while (streams.length < STREAM_COUNT) {
    const length = Math.min(OPENED_AT_ONCE, STREAM_COUNT - streams.length);
    const opened = await Promise.all(Array.from({ length }, () => api.stream('/v1/events?kind=agent')));
    assert(opened.every(({ status }) => status === 200));
    streams.push(...opened);
  }

  const deliveryMs: number[] = [];
  for (let count = 1; count <= EVENT_COUNT; count++) {
    const beganMs = performance.now();
    await api.create(`agent-${count}`);
    await until(() => streams.every(({ items }) => items.length === count));
    deliveryMs.push(performance.now() - beganMs);
  }

  // A figure counts only if the gateway still works, and has closed no stream.
  assert.equal(await wakeline(['verify', '--url', url, '--nats', natsUrl]).exited, 0);
  assert(streams.every(({ ended }) => !ended));
  console.table([{ streams: STREAM_COUNT, ...percentilesOf(deliveryMs), beforeMib, afterMib: await residentMib() }]);
} finally {
  await cleanUp();
}
