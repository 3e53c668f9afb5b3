import { randomBytes } from 'node:crypto';
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { filesWith } from '@testing/disk';
import { openLog, query, startDev, tempDir, until, wakeline } from '@testing';
import { ArchiveFolder, JetStreamBlobStore } from '@wakeline/log';
import { Client } from '@wakeline/sdk';
import { client, database, dev, host, reaches, stepsOf, stopWorkers } from './runs/hosting.js';

const archiveDir = join(dev.data, 'archive');
const log = await openLog(dev.natsUrl);
const cli = (...args) => wakeline(args, { WAKELINE_URL: dev.url, WAKELINE_NATS_URL: dev.natsUrl }).result();
const newMarker = () => `m${randomBytes(15).toString('hex')}`;
const codeOf = (asking) =>
  asking.then(
    () => 'found',
    ({ code }) => code,
  );

afterEach(stopWorkers);

/** A run that has a marker in its context, and in an output that needs a blob. It has enough events for a snapshot. */
async function finishRun(marker) {
  const skills = {
    long: () => `${marker} `.repeat(20_000),
    ...Object.fromEntries([...'abcde'].map((name) => [name, () => name])),
  };
  return (await host({ skills }).run(stepsOf(...Object.keys(skills)), { context: { marker } })).id;
}

/** Resolves once the client's queries come after the erasure. */
async function erased(kind, id) {
  const type = `wakeline.${kind}.erased.v1`;
  const { position } = await until(async () => (await client.events({ kind, id, type })).items[0]);
  await client.query(kind, 'list', { minPosition: position });
}

async function tablesWith(text) {
  const tables = await query(
    database,
    `select schemaname || '.' || tablename as name from pg_tables where schemaname like 'wakeline%'`,
  );
  const found = [];
  for (const { name } of tables) {
    const rows = await query(database, `select 1 from ${name} as whole where whole::text like '%${text}%'`);
    if (rows.length > 0) found.push(name);
  }
  return found.sort();
}

describe('a run that is deleted', () => {
  const marker = newMarker();
  let id, before;
  beforeAll(async () => {
    id = await finishRun(marker);
    before = (await client.runs.events(id, { newestFirst: true, limit: 1 })).items[0].position;
    expect(filesWith(marker, dev.data)).not.toEqual([]);
    expect(await cli('run', 'delete', id)).toMatchObject({ code: 0, stderr: `wakeline: run ${id} is deleted\n` });
    await erased('run', id);
  });

  it('is gone from every query, also of the past', async () => {
    const { runs } = client;
    const reads = [runs.get(id), runs.get(id, { at: before }), runs.trace(id), runs.waits(id), client.runFiles(id)];
    expect(await Promise.all(reads.map(codeOf))).toEqual(reads.map(() => 'not_found'));
    expect((await runs.list()).items).toEqual([]);
    expect(await query(database, 'select run_id from wakeline.agent_runs')).toEqual([]);
  });

  it("leaves none of its text in NATS's files or in any table, and no row but its tombstone's", async () => {
    expect([filesWith(marker, dev.data), await tablesWith(marker)]).toEqual([[], []]);
    expect((await tablesWith(id)).filter((name) => name.startsWith('wakeline_runs'))).toEqual(['wakeline_runs.heads']);
  });
});

it('fails a rerun whose earlier run was deleted before it began, and repeats no step', async () => {
  let effectCount = 0;
  const skills = { effect: () => ++effectCount, broken: () => Promise.reject(new Error('no')) };
  const { pool, run } = host({ skills });
  const failed = await run(stepsOf('effect', 'broken'));
  await stopWorkers();
  await client.runs.start('rerun', { from: failed.id });
  await client.runs.delete(failed.id);

  host({ pool, skills });
  expect((await reaches('rerun', 'ended')).error.message).toContain(`${failed.id} has been deleted`);
  expect(effectCount).toBe(1);
  await client.runs.delete('rerun');
  await erased('run', 'rerun');
});

describe('rules for runs, calls and agents', () => {
  const [backup, seal, marker] = [tempDir(), join(tempDir(), 'seal.json'), newMarker()];
  const reportsOfSpend = (from = client) =>
    Promise.all(['agent', 'model', 'owner', 'day'].map((by) => from.spend({ by })));
  let id, spend, eventCount, blob;

  beforeAll(async () => {
    id = await finishRun(marker);
    const { items: events } = await client.runs.events(id);
    eventCount = events.length;
    blob = `run.${id}.${events.find(({ event }) => event.data.output?.digest).event.data.output.digest}`;

    await client.agents.register('scout', { name: 'scout', version: '1', labels: { marker } });
    await client.budgets.set('all', { usd: 1, per: 'total' });
    const tariff = { rates: { input: 1e9, output: 1e10 } };
    const demand = { estimatedInputTokens: 250, maxInputTokens: 1000, outputLimit: 100 };
    for (const [call, estimated] of [['counted'], ['estimated', true]]) {
      await client.calls.open(call, {
        for: { owner: 'ada' },
        provider: 'p',
        model: 'm',
        operation: 'chat',
        tariff,
        demand,
      });
      await client.calls.close(call, {
        outcome: 'succeeded',
        usage: { inputTokens: 100, outputTokens: 10 },
        estimated,
      });
    }
    await client.agents.retire('scout');
    spend = await reportsOfSpend();
    expect(await cli('backup', backup)).toMatchObject({ code: 0 });
    expect(await cli('verify', '--seal', seal)).toMatchObject({ code: 0 });
  });

  it('are not set from the command line until their user has seen what they erase', async () => {
    await until(async () => (await client.retentions.preview('run', { keep: '1s' })).entities > 0);
    const { code, stderr } = await cli('retention', 'set', 'run', '--keep', '1s');
    expect(stderr).toContain(`erases up to 1 run with ${eventCount} events`);
    expect([code, stderr.includes('--yes'), (await client.retentions.list()).items]).toEqual([1, true, []]);
  });

  it('erase them, with their blobs, and change no total of spend', async () => {
    expect(await cli('retention', 'set', 'run', '--keep', '1s', '--archive', '--yes')).toMatchObject({ code: 0 });
    for (const kind of ['call', 'agent']) await client.retentions.set(kind, { keep: '1s' });
    await Promise.all([
      erased('run', id),
      erased('call', 'counted'),
      erased('call', 'estimated'),
      erased('agent', 'scout'),
    ]);

    expect([await tablesWith(marker), await new JetStreamBlobStore(log).get(blob)]).toEqual([[], undefined]);
    expect([(await client.calls.list()).items, await codeOf(client.calls.get('counted'))]).toEqual([[], 'not_found']);
    const { items: agents } = await client.agents.list({ includeRetired: true });
    expect(agents.map((agent) => agent.id)).not.toContain('scout');
    expect(spend[0].items).toMatchObject([{ calls: 2, costUsd: 0.0004, unconfirmedUsd: 0.0018 }]);
    expect(await reportsOfSpend()).toEqual(spend);
  });

  it('leave a log that verifies against an earlier seal, and that doctor finds whole', async () => {
    expect(JSON.parse((await cli('verify', '--json', '--against', seal)).stdout)).toMatchObject({
      ok: true,
      faults: [],
      erased: expect.arrayContaining(['1 by the retention rule for run', '2 by the retention rule for call']),
    });
    const { items: findings } = await client.query('finding', 'list');
    expect(findings.filter(({ check }) => ['events', 'retention'].includes(check))).toMatchObject([
      { status: 'ok', detail: expect.stringContaining('run after 1s') },
      { status: 'ok' },
    ]);
  });

  it('reach the next backup, which restores with the same spend', async () => {
    expect(await cli('backup', backup)).toMatchObject({ code: 0 });
    const restored = await startDev({ args: ['--restore', backup] });
    expect(filesWith(marker, restored.data)).toEqual([]);
    expect(await reportsOfSpend(new Client({ url: restored.url }))).toEqual(spend);
    await restored.child.kill('SIGTERM');
  });

  it('erase nothing after a restore, until an admin releases the workers', async () => {
    const restored = await startDev({ args: ['--restore', backup] });
    const admin = new Client({ url: restored.url });
    await admin.agents.register('late', { name: 'late', version: '1' });
    await admin.agents.retire('late');
    // This is longer than the rule's second and the longest pause between two sweeps.
    await sleep(5000);
    expect(await codeOf(admin.agents.get('late'))).toBe('found');

    await admin.systems.release('main');
    await until(async () => (await codeOf(admin.agents.get('late'))) === 'not_found');
    await restored.child.kill('SIGTERM');
  });

  it('need a unit of time, and change only the choices that are given', async () => {
    const set = (...flags) => cli('retention', 'set', 'transcript', '--json', '--keep', ...flags);
    expect(await set('3600')).toMatchObject({ code: 1, stderr: expect.stringContaining('with its unit') });
    await set('1d', '--archive', '--no-overwrite');
    await set('2d');
    expect(await client.retentions.get('transcript')).toMatchObject({ keep: '2d', archive: true, overwrite: false });
    await set('2d', '--no-archive', '--overwrite');
    expect(await client.retentions.get('transcript')).toMatchObject({ archive: false, overwrite: true });
  });

  it('leave an archive that is still read beside a damaged file, and is not mixed up with a backup', async () => {
    const copy = tempDir();
    cpSync(archiveDir, copy, { recursive: true });
    const [path] = await new ArchiveFolder(copy).listSegments();
    writeFileSync(join(copy, dirname(path), '0-0.jsonl.gz'), 'cut');
    expect(await cli('archive', 'show', copy, 'run')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(id),
      stderr: expect.stringContaining('0-0.jsonl.gz is damaged'),
    });
    expect((await cli('archive', 'verify', backup)).stderr).toContain('is a backup');
  });

  it('leave an archive that has the whole run, and that the log proves', async () => {
    const { stdout } = await cli('archive', 'show', archiveDir, 'run', id, '--json');
    const events = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).event);
    expect(events).toHaveLength(eventCount);
    expect(events.find(({ data }) => data.step === 'long' && data.output).data.output).toBe(
      `${marker} `.repeat(20_000),
    );

    const report = JSON.parse((await cli('archive', 'verify', archiveDir, '--json')).stdout);
    expect(report).toMatchObject({ histories: 1, events: eventCount, proven: 1, faults: [] });
  });

  const rewrite = (change) => async (folder, path) => {
    const entries = await folder.readSegment(path);
    rmSync(join(folder.dir, path));
    await folder.writeSegment('run', change(entries));
  };
  it.each([
    [
      'a flipped byte',
      'is damaged',
      ({ dir }, path) => writeFileSync(join(dir, path), readFileSync(join(dir, path)).fill(7, 99, 100)),
    ],
    ['a missing blob', 'is missing', ({ dir }) => rmSync(join(dir, 'blobs', readdirSync(join(dir, 'blobs'))[0]))],
    ['an event that was taken out', 'does not follow', rewrite((entries) => entries.toSpliced(2, 1))],
    ['a history that was cut short', 'had another history', rewrite((entries) => entries.slice(0, -1))],
  ])('leave an archive in which %s is found', async (_, fault, tamper) => {
    const folder = new ArchiveFolder(tempDir());
    cpSync(archiveDir, folder.dir, { recursive: true });
    await tamper(folder, (await folder.listSegments())[0]);
    expect(await cli('archive', 'verify', folder.dir)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(fault),
    });
  });
});

it('says what uses the disks', async () => {
  const [{ events }] = await query(
    database,
    `select count(*)::int as events from wakeline_audit.events where kind = 'run'`,
  );
  const { stores, freeBytes, kinds, views } = await client.storage();
  expect(kinds.find(({ kind }) => kind === 'run').events).toBe(events);
  expect(Math.min(stores.log, freeBytes, views.find(({ name }) => name === 'audit').bytes)).toBeGreaterThan(0);
  expect((await cli('storage')).stdout).toMatch(new RegExp(`^run +${events} +[\\d.]+ KiB$`, 'm'));
});
