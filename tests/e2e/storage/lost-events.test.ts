import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { newDatabase, openLog, query, startDev, tempDir, until, wakeline } from '@testing';
import { filesWith } from '@testing/disk';
import '@testing/tidy';

let dev, env;
const run = (...args) => wakeline(args, { WAKELINE_URL: dev.url, WAKELINE_NATS_URL: dev.natsUrl }).result();
const blockOf = ({ data }) => join(data, 'log/jetstream/$G/streams/WAKELINE/msgs/1.blk');
const agents = async () => (await dev.api.read('/v1/agents')).items.map(({ id }) => id);
const ask = (text) => query(env.WAKELINE_DATABASE_URL, text);
const keptSchemas = async () =>
  (await ask(`select nspname from pg_namespace where nspname like '%\\_lost\\_%'`)).map(({ nspname }) => nspname);

/** The agent a1 is at position 1, and so on. */
async function registerForty() {
  env = { WAKELINE_DATABASE_URL: await newDatabase() };
  dev = await startDev({ env });
  for (let index = 1; index <= 40; index++) await dev.api.create(`a${index}`);
  await Promise.all([dev.api.agent('a40'), dev.api.history('a40')]);
}

async function damage(signal, change) {
  await dev.child.kill(signal);
  // After a kill, nats-server outlives its parent for a moment.
  await until(() =>
    fetch(dev.natsUrl.replace('nats', 'http')).then(
      () => false,
      ({ cause }) => cause.code === 'ECONNREFUSED',
    ),
  );
  change(blockOf(dev), readFileSync(blockOf(dev)));
  dev = await startDev({ data: dev.data, env });
}

/** Truncates the log's file inside this agent's event, which loses that event and all later ones. */
const cutFrom = (id) => (file, bytes) => truncateSync(file, bytes.indexOf(`/agents/${id}"`));
const flipIn = (id) => (file, bytes) => {
  bytes[bytes.lastIndexOf(`/agents/${id}"`)] ^= 4;
  writeFileSync(file, bytes);
};

async function expectNamed(positions) {
  for (const command of ['doctor', 'verify']) {
    const { code, stdout, stderr } = await run(command);
    expect([command, code, stdout + stderr]).toEqual([command, 1, expect.stringMatching(positions)]);
    expect(stdout + stderr).toContain('wakeline restore');
    expect(stderr).not.toContain('wakeline rebuild');
  }
}

async function acceptAndExpectSound(loss = /position/) {
  const { code, stderr } = await run('system', 'accept', 'main');
  expect([code, stderr]).toEqual([0, expect.stringMatching(`accepted that .*${loss.source}`)]);
  await until(async () => (await run('verify')).code === 0);
  expect(await run('doctor')).toMatchObject({ code: 0 });
  await until(async () => (await dev.api.get('/health/ready')).status === 200);
  await until(async () => (await keptSchemas()).length === 0);
}

it('reports the events that a truncated block has lost, and keeps the views that had them', async () => {
  await registerForty();
  await damage('SIGTERM', cutFrom('a37'));
  await expectNamed(/positions 37 to 40/);
  expect((await dev.api.get('/health/ready')).status).toBe(503);
  expect(await dev.api.metric('wakeline_log_lost_events')).toBe(4);
  expect(await agents()).toHaveLength(36);
  const kept = (await keptSchemas()).find((name) => name.startsWith('wakeline_audit'));
  expect(await ask(`select id from ${kept}.events where position > 38 order by position`)).toEqual([
    { id: 'a39' },
    { id: 'a40' },
  ]);
  expect((await run('backup', tempDir())).stderr).toMatch(/warning.*positions 37 to 40/);

  // New events and a restart change nothing.
  await dev.api.create('later');
  await damage('SIGTERM', () => undefined);
  await expectNamed(/positions 37 to 40/);

  // A delete leaves an empty position, which only a check that knew the loss before can leave out.
  await run('conversation', 'create', 'erased');
  await run('conversation', 'delete', 'erased');
  await until(async () =>
    /4 events .* among positions 37 to 40, \d+.* a delete erased/.test((await run('verify')).stdout),
  );
  expect((await run('doctor')).stdout).toMatch(/4 events .* at positions 37 to 40\n.*brings back what was deleted/);
  await acceptAndExpectSound(/4 events are lost or damaged, at positions 37 to 40/);
  expect((await run('system', 'accept', 'main')).stderr).toContain('nothing to accept');
});

it('reports a loss that only the views can show, keeps its blobs, and erases deleted text from the set-aside tables too', async () => {
  await registerForty();
  await dev.api.send('POST', '/v1/conversations/c/create', '{"title": "secret"}');
  await dev.api.create('last');
  await dev.api.send('POST', '/v1/conversations/long/create', '{"pool": "unserved"}');
  const text = 'lastcopy '.repeat(50_000);
  const { position } = (await dev.api.send('POST', '/v1/conversations/long/send', JSON.stringify({ text }))).body;
  for (const list of ['events', 'conversations']) await dev.api.get(`/v1/${list}?minPosition=${position}`);
  env.WAKELINE_BLOB_GRACE_MS = '7000';
  // With no index left by a clean stop, NATS does not know that the positions were ever used.
  await damage('SIGTERM', (file, bytes) => {
    cutFrom('last')(file, bytes);
    writeFileSync(join(file, '../index.db'), '');
  });
  await dev.api.create('in-its-place');
  // When the collector has erased this upload, it has also judged the older blob.
  await (await openLog(dev.natsUrl)).js.publish('$O.WAKELINE_BLOBS.C.anUploadWithNoRecord', 'cutshort');
  await expectNamed(/positions 42 to 44/);
  expect(await dev.api.metric('wakeline_audit_view_set_aside')).toBe(1);

  const copies = async () => {
    const tables = (await keptSchemas()).flatMap((name) =>
      name.includes('audit') ? `${name}.events` : name.includes('conversations') ? `${name}.entities` : [],
    );
    return (await Promise.all(tables.map((table) => ask(`select from ${table} where json like '%secret%'`)))).flat();
  };
  expect(await copies()).toHaveLength(2);
  await run('conversation', 'delete', 'c');
  await until(async () => (await copies()).length === 0);

  await until(async () => (await dev.api.metric('wakeline_blobs_collected_total')) > 0);
  const blobFiles = () => filesWith('lastcopy', join(dev.data, 'log/jetstream/$G/streams/OBJ_WAKELINE_BLOBS'));
  expect(blobFiles()).not.toEqual([]);
  await acceptAndExpectSound();
  expect(await dev.api.metric('wakeline_audit_view_set_aside')).toBe(0);
  await until(() => blobFiles().length === 0);
});

it.each([
  ['in the middle', 21],
  ['in the last event', 40],
])('reports a flipped bit %s, and no rebuild drops the last copy of that event', async (_, position) => {
  await registerForty();
  await damage('SIGTERM', flipIn(`a${position}`));
  await expectNamed(new RegExp(`1 event is lost or damaged, at position ${position}`));
  expect((await run('rebuild', 'audit')).code).toBe(0);
  const kept = (await keptSchemas()).find((name) => name.startsWith('wakeline_audit'));
  expect(await ask(`select id from ${kept}.events where position = ${position}`)).toEqual([{ id: `a${position}` }]);

  await acceptAndExpectSound();
  expect(await agents()).toHaveLength(39);
  await dev.api.create(`a${position}`, 'starting');
  expect((await run('verify')).code).toBe(0);
});

it('lets entities continue from the event before a damaged one, and does not overwrite the backup that has that event', async () => {
  env = { WAKELINE_DATABASE_URL: await newDatabase() };
  dev = await startDev({ env });
  await dev.api.create('early', 'starting', 'running');
  await dev.api.create('late', 'starting');
  await dev.api.create('whole');
  const [before, after] = [tempDir(), tempDir()];
  await run('backup', before);
  await damage('SIGTERM', (file, bytes) => ['early', 'late'].forEach((id) => flipIn(id)(file, bytes)));
  await expectNamed(/2 events are lost or damaged/);

  await acceptAndExpectSound();
  await dev.api.must('early', 'transition', { to: 'running' });
  await dev.api.must('late', 'transition', { to: 'starting' });
  expect(await dev.api.path('early')).toEqual(['starting', 'running']);
  expect((await run('verify')).code).toBe(0);
  expect(await run('backup', before)).toMatchObject({ code: 1, stderr: expect.stringContaining('to a new folder') });
  expect((await run('backup', after)).code).toBe(0);
  expect((await run('verify', '--backup', after)).code).toBe(0);
});

it('is valid again after a restore, and keeps what the views had beyond the backup', async () => {
  await registerForty();
  const backup = tempDir();
  await run('backup', backup);
  await dev.api.create('after-the-backup', 'starting', 'running');
  await dev.api.history('after-the-backup');
  await dev.child.kill('SIGTERM');
  dev = await startDev({ args: ['--restore', backup], env });
  expect(await run('doctor')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/warning +set aside +Since the restore.* 41 to 43/),
  });
  expect((await run('verify')).code).toBe(0);
  await acceptAndExpectSound();
});
