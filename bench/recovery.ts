// Measures rebuild, verify, backup and restore on a large log, and the first command after lifecycle restarts.
// docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import type { Log } from '@wakeline/log';
import { v7 as uuid } from 'uuid';
import { findOrDownloadNats } from '../apps/cli/src/dev/nats-binary.js';
import { wakeline, type Child } from '../tests/support/child.js';
import { startLocalPostgres } from '../tests/support/postgres.js';
import { cleanUp, tempDir } from '../tests/support/scope.js';
import { serve } from '../tests/support/stack.js';
import { until } from '../tests/support/until.js';
import { openLog } from '../tests/support/writer.js';
import { peakMibUntilExit } from './support/peak-memory.js';
import { seedLog } from './support/seed-log.js';
import { startDurableNats } from './support/servers.js';
import { medianOf, roundTo } from './support/statistics.js';

const AGENT_COUNT = 10_000;
const LOG_SIZES = (process.env.EVENTS ?? '100000,1000000').split(',').map(Number);
const START_TIMEOUT_MS = 600_000;
const RESTART_COUNT = 7;
const SHORT_HISTORY_EVENTS = 10;
const LONG_HISTORY_EVENTS = 100_000;
/** Lifecycle saves a snapshot of an entity once in this many events. */
const SNAPSHOT_EVERY = 16;

async function measureJobs(events: number): Promise<object[]> {
  const nats = await startDurableNats();
  const log = await openLog(nats.url);
  await seedLog(log, events, (index) => `agent-${index % AGENT_COUNT}`);

  const env = {
    WAKELINE_NATS_URL: nats.url,
    WAKELINE_URL: nats.url,
    WAKELINE_DATABASE_URL: await startLocalPostgres({ fsync: true }),
  };
  const [, registry, persistence] = await Promise.all(
    ['lifecycle', 'registry', 'persistence'].map((name) => serve(name, env, undefined, START_TIMEOUT_MS)),
  );

  const backupDir = join(tempDir(), 'backup');
  return [
    await timePlainRead(log, events),
    await timeJob('rebuild agents', events, wakeline(['rebuild', 'agents'], env), registry?.child),
    await timeJob('rebuild audit', events, wakeline(['rebuild', 'audit'], env), persistence?.child),
    await timeJob('verify', events, wakeline(['verify'], env)),
    await timeJob('backup', events, wakeline(['backup', backupDir], env)),
    await timeJob('restore', events, wakeline(['restore', backupDir, '--nats', (await startDurableNats()).url])),
  ];
}

/** Waits for a CLI command to end. `measured` is the process that does the work, whose peak memory is reported. */
async function timeJob(job: string, events: number, command: Child, measured = command): Promise<object> {
  const beganMs = performance.now();
  const peakMib = await peakMibUntilExit(command, measured);
  const seconds = (performance.now() - beganMs) / 1000;
  assert.equal(await command.exited, 0, command.stdout + command.stderr);

  const row = {
    job,
    events,
    seconds: roundTo(1, seconds),
    'events/s': Math.round(events / seconds),
    'peak MiB': peakMib,
  };
  console.error(JSON.stringify(row));
  return row;
}

/** The baseline for the jobs, which all have to read the log. */
async function timePlainRead(log: Log, events: number): Promise<object> {
  const beganMs = performance.now();
  let readCount = 0;
  for await (const entries of log.readRange(0, events)) readCount += entries.length;
  assert.equal(readCount, events);
  const seconds = (performance.now() - beganMs) / 1000;
  return { job: 'read, and nothing else', events, 'events/s': Math.round(events / seconds) };
}

/**
 * Times the first command after lifecycle restarts, on an agent with a long history and on an agent with a short one.
 */
async function measureFirstCommands(): Promise<object[]> {
  const nats = await startDurableNats();
  const log = await openLog(nats.url);
  const shortIds = Array.from({ length: RESTART_COUNT }, (_, round) => [`warm-${round}`, `short-${round}`]).flat();
  const eventCount = LONG_HISTORY_EVENTS + SHORT_HISTORY_EVENTS * shortIds.length;
  await seedLog(log, eventCount, (index) => shortIds[Math.floor(index / SHORT_HISTORY_EVENTS)] ?? 'long');

  const env = { WAKELINE_NATS_URL: nats.url };
  let lifecycle = await serve('lifecycle', env);
  await until(() => addEvent(log, 'long'));

  const timesMs = { long: [] as number[], short: [] as number[] };
  for (let round = 0; round < RESTART_COUNT; round++) {
    await addEventsUntilSnapshotIsOldest(log, 'long');
    await lifecycle.child.kill('SIGTERM');
    lifecycle = await serve('lifecycle', env);
    // The very first command also pays for compiling the code, whichever agent it is for.
    await addEvent(log, `warm-${round}`);

    const ids = { long: 'long', short: `short-${round}` };
    const order = round % 2 === 0 ? (['short', 'long'] as const) : (['long', 'short'] as const);
    for (const length of order) {
      const { latencyMs } = await addEvent(log, ids[length]);
      timesMs[length].push(latencyMs);
    }
  }

  return [
    { 'first command on an agent with': '10 events', 'median ms': roundTo(1, medianOf(timesMs.short)) },
    { 'first command on an agent with': '100,000 events', 'median ms': roundTo(1, medianOf(timesMs.long)) },
  ];
}

/** Stops just before the agent's next snapshot, so that a load has as many events to replay as it ever can. */
async function addEventsUntilSnapshotIsOldest(log: Log, id: string): Promise<void> {
  for (;;) {
    const { revision } = await addEvent(log, id);
    if (revision % SNAPSHOT_EVERY === SNAPSHOT_EVERY - 1) return;
  }
}

async function addEvent(log: Log, id: string): Promise<{ latencyMs: number; revision: number }> {
  const beganMs = performance.now();
  const body = JSON.stringify({ name: id, version: '1', labels: { touched: uuid() } });
  const reply = await log.nats.request(`wakeline.v1.cmd.agent.${id}.register`, body, { timeout: 30_000 });
  const { revision } = reply.json<{ revision: number }>();
  assert(revision > 0);
  return { latencyMs: performance.now() - beganMs, revision };
}

assert(process.platform === 'linux', 'This benchmark reads peak memory from /proc, so it needs Linux');
process.env.TEST_NATS_SERVER = (await findOrDownloadNats(console.error)).path;
const rows: object[] = [];
for (const events of LOG_SIZES) rows.push(...(await measureJobs(events).finally(cleanUp)));
console.table(rows);
console.table(await measureFirstCommands().finally(cleanUp));
