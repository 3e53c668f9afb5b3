// Rebuild, verify, backup and restore on a large log. docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '@wakeline/log';
import { v7 as uuid } from 'uuid';
import { findOrDownloadNats } from '../apps/cli/src/dev/nats-binary.js';
import { wakeline, type Child } from '../tests/support/child.js';
import { startLocalPostgres } from '../tests/support/postgres.js';
import { cleanUp, tempDir } from '../tests/support/scope.js';
import { serve, type Running } from '../tests/support/stack.js';
import { until } from '../tests/support/until.js';
import { openLog } from '../tests/support/writer.js';
import { seed, startNats } from './seed.js';

const AGENTS = 10_000;
const SIZES = (process.env.EVENTS ?? '100000,1000000').split(',').map(Number);
const RESTARTS = 7;

/** Runs a command to its end, and watches the peak memory of the process that does the work. */
async function timed(job: string, events: number, command: Child, worker = command): Promise<object> {
  const began = performance.now();
  let peakKiB = 0;
  for (let ended = false; !ended; ended = await Promise.race([command.exited.then(() => true), sleep(50, false)])) {
    try {
      peakKiB = Number(
        /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${worker.process.pid}/status`, 'utf8'))?.[1] ?? peakKiB,
      );
    } catch {
      // It has just ended.
    }
  }
  const seconds = (performance.now() - began) / 1000;
  assert.equal(await command.exited, 0, command.stdout + command.stderr);
  const row = {
    job,
    events,
    seconds: Number(seconds.toFixed(1)),
    'events/s': Math.round(events / seconds),
    'peak MiB': Math.round(peakKiB / 1024),
  };
  console.error(JSON.stringify(row));
  return row;
}

async function readBare(log: Log, events: number): Promise<object> {
  const began = performance.now();
  let read = 0;
  for await (const entries of log.readRange(0, events)) read += entries.length;
  assert.equal(read, events);
  return { job: 'read, and nothing else', events, 'events/s': Math.round((1000 * read) / (performance.now() - began)) };
}

async function measure(events: number): Promise<object[]> {
  const nats = await startNats();
  const log = await openLog(nats.url);
  await seed(log, events, (index) => `agent-${index % AGENTS}`);
  const env = {
    WAKELINE_NATS_URL: nats.url,
    WAKELINE_URL: nats.url,
    WAKELINE_DATABASE_URL: await startLocalPostgres({ fsync: true }),
  };
  const [, registry, persistence] = await Promise.all(
    ['lifecycle', 'registry', 'persistence'].map((name) => serve(name, env, undefined, 600_000)),
  );
  const dir = join(tempDir(), 'backup');
  return [
    await readBare(log, events),
    await timed('rebuild agents', events, wakeline(['rebuild', 'agents'], env), registry?.child),
    await timed('rebuild audit', events, wakeline(['rebuild', 'audit'], env), persistence?.child),
    await timed('verify', events, wakeline(['verify'], env)),
    await timed('backup', events, wakeline(['backup', dir], env)),
    await timed('restore', events, wakeline(['restore', dir, '--nats', (await startNats()).url])),
  ];
}

/** The first command on a long and on a short history after lifecycle restarts, each with the longest tail there can be. */
async function firstCommands(): Promise<object[]> {
  const nats = await startNats();
  const log = await openLog(nats.url);
  const others = Array.from({ length: 2 * RESTARTS }, (_, index) => `${index % 2 ? 'short' : 'warm'}-${index >> 1}`);
  await seed(log, 100_000 + 10 * others.length, (index) => others[Math.floor(index / 10)] ?? 'long');
  const env = { WAKELINE_NATS_URL: nats.url };
  async function command(id: string): Promise<{ ms: number; revision: number }> {
    const began = performance.now();
    const body = JSON.stringify({ name: id, version: '1', labels: { touched: uuid() } });
    const { revision } = (
      await log.nats.request(`wakeline.v1.cmd.agent.${id}.register`, body, { timeout: 30_000 })
    ).json<{ revision: number }>();
    assert(revision > 0);
    return { ms: performance.now() - began, revision };
  }
  const times = { long: [] as number[], short: [] as number[] };
  let lifecycle: Running = await serve('lifecycle', env);
  await until(() => command('long'));
  for (let round = 0; round < RESTARTS; round++) {
    while ((await command('long')).revision % 16 !== 15);
    await lifecycle.child.kill('SIGTERM');
    lifecycle = await serve('lifecycle', env);
    // The first command of all also pays for compiling the code, whichever agent it is for.
    await command(`warm-${round}`);
    for (const name of round % 2 ? (['long', 'short'] as const) : (['short', 'long'] as const)) {
      times[name].push((await command(name === 'long' ? name : `short-${round}`)).ms);
    }
  }
  const median = (values: number[]): number => Number(values.sort((a, b) => a - b)[values.length >> 1]?.toFixed(1));
  return [
    { 'first command on an agent with': '10 events', 'median ms': median(times.short) },
    { 'first command on an agent with': '100,000 events', 'median ms': median(times.long) },
  ];
}

assert(process.platform === 'linux', 'This benchmark reads peak memory from /proc, so it needs Linux');
process.env.TEST_NATS_SERVER = (await findOrDownloadNats(console.error)).path;
const rows: object[] = [];
for (const events of SIZES) rows.push(...(await measure(events).finally(cleanUp)));
console.table(rows);
console.table(await firstCommands().finally(cleanUp));
