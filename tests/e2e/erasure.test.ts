import { randomBytes } from 'node:crypto';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { filesWith } from '@testing/disk';
import { defer, LocalNats, newDatabase, openLog, query, serve, serveAll, startDev, tempDir } from '@testing';
import { until, wakeline } from '@testing';
import { PART_BYTES } from '@wakeline/domain';
import { BLOB_BUCKET, bookmarkOf, JetStreamBlobStore, sha256, SNAPSHOT_BUCKET, toCursor } from '@wakeline/log';
import { Client } from '@wakeline/sdk';

let nats, env, services, api, client, log;
const run = (...args) => wakeline(args, { WAKELINE_URL: api.url, WAKELINE_NATS_URL: nats.url }).result();
const manifestOf = (dir) => JSON.parse(readFileSync(join(dir, 'manifest.json'), 'utf8'));
const subjectOf = (id) => `wakeline.log.conversation.${id}`;
const copyOf = (dir) => ((to) => (cpSync(dir, to, { recursive: true }), to))(tempDir());
const longText = (marker) => `${marker} `.repeat(40_000);
const SOUND = { ok: true, faults: [], warnings: [] };

async function verify(...args) {
  const { stdout, stderr } = await run('verify', '--json', ...args);
  return JSON.parse(stdout || stderr);
}

async function backUp(dir) {
  expect(await run('backup', dir)).toMatchObject({ code: 0 });
}

async function tablesWith(marker) {
  const ask = (text) => query(env.WAKELINE_DATABASE_URL, text);
  const found = [];
  for (const { name } of await ask(
    `select schemaname || '.' || tablename as name from pg_tables where schemaname like 'wakeline%' order by 1`,
  ))
    if ((await ask(`select 1 from ${name} as whole where whole::text like '%${marker}%'`)).length > 0) found.push(name);
  return found;
}

async function typesOf(id) {
  const types = [];
  for await (const { body } of log.walk(subjectOf(id), 0)) types.push(JSON.parse(Buffer.from(body)).type.split('.')[2]);
  return types;
}

/** Resolves once the client's reads come after the erasure. */
async function erased(id) {
  await until(async () => (await typesOf(id)).includes('erased'));
  const minPosition = (await log.last(subjectOf(id))).position;
  await Promise.all([client.events({ minPosition }), client.conversations.list({ minPosition })]);
}

/** A conversation with a new marker in a title, a tag, a message, a blob, and a reply that is still being written. */
async function converse(id, renames = 0) {
  const marker = `m${randomBytes(15).toString('hex')}`;
  const { conversations } = client;
  await conversations.create(id, { title: marker, tags: [marker] });
  await conversations.send(id, { text: `short ${marker}` });
  await conversations.send(id, { text: longText(marker) });
  const { grant } = await conversations.claim(id, { worker: 'w', agent: 'a', ttlMs: 600_000 });
  await conversations.write(id, { lease: grant.lease, offset: 0, text: `so far ${marker}` });
  for (let step = 0; step < renames; step++) await conversations.rename(id, { title: `${marker} ${step}` });
  return { marker, lease: grant.lease };
}

beforeAll(async () => {
  nats = await LocalNats.start();
  env = { WAKELINE_NATS_URL: nats.url, WAKELINE_DATABASE_URL: await newDatabase() };
  ({ api } = (services = await serveAll(env)).gateway);
  [client, log] = [new Client({ url: api.url }), await openLog(nats.url)];
  defer(() => client.close());
});

describe('a conversation that is deleted in the middle of a reply', () => {
  const [backup, seal] = [tempDir(), join(tempDir(), 'seal.json')];
  let marker, lease, kept, cursor, older;

  beforeAll(async () => {
    kept = (await converse('kept')).marker;
    await backUp(backup);
    ({ marker, lease } = await converse('secret', 16));
    cursor = toCursor(bookmarkOf(await log.last()));
    await backUp(backup);
    older = copyOf(backup);
  });

  it('is at first in the log, the views and the backup, and has a snapshot', async () => {
    expect(await verify('--seal', seal)).toMatchObject({ ...SOUND, blobs: 2 });
    expect([filesWith(marker, join(nats.dir, 'log')).length, filesWith(marker, backup).length]).toEqual([2, 2]);
    expect(await tablesWith(marker)).toEqual(
      ['audit.events', 'conversations.entities', 'conversations.messages'].map((name) => `wakeline_${name}`),
    );
    expect((await log.manager.streams.info(`KV_${SNAPSHOT_BUCKET}`)).state.messages).toBe(1);
  });

  it('is erased from the disk, the draft store and every view, even one that was down with its checkpoint on an erased event', async () => {
    const table = () => query(env.WAKELINE_DATABASE_URL, `select 'wakeline_agents.entities'::regclass::oid`);
    await client.agents.list();
    const before = await table();
    await services.registry.child.kill('SIGKILL');
    await client.conversations.delete('secret');
    await erased('secret');
    services.registry = await serve('registry', env);
    expect(await typesOf('secret')).toEqual(['deleted', 'erased']);
    expect([filesWith(marker, nats.dir), await tablesWith(marker)]).toEqual([[], []]);
    expect((await log.manager.streams.info('WAKELINE_DRAFTS')).state.num_subjects).toBe(1);
    const trail = JSON.stringify(await client.events({ limit: 1000 }));
    expect([trail.includes(marker), trail.includes(kept)]).toEqual([false, true]);
    expect(await verify('--against', seal)).toMatchObject({
      ...SOUND,
      erased: [expect.stringContaining('conversation secret, by the tombstone')],
    });
    expect(await table()).toEqual(before);
  });

  it('lets a reader continue from a cursor at one of its erased events', async () => {
    const stream = await api.stream('/v1/events', { 'last-event-id': cursor });
    await until(() => stream.items.length === 2);
    const page = await client.events({ cursor });
    for (const { items } of [stream, page])
      expect(items.map(({ event }) => event.type.split('.')[2])).toEqual(['deleted', 'erased']);
  });

  it("refuses its worker's reply, and stays deleted through a rebuild", async () => {
    const gone = { code: 'not_found' };
    const late = client.conversations.finish('secret', { lease, outcome: 'completed', text: marker });
    await expect(late).rejects.toMatchObject(gone);
    expect((await run('rebuild')).code).toBe(0);
    await expect(client.conversations.get('secret')).rejects.toMatchObject(gone);
    expect((await client.conversations.list()).items.map(({ id }) => id)).toEqual(['kept']);
    expect([await tablesWith(marker), await verify()]).toMatchObject([[], SOUND]);
  });

  it("is dropped from the next backup, even though it had the backup's last event, and no other segment changes", async () => {
    await backUp(backup);
    expect([filesWith(marker, backup), filesWith(kept, backup).length]).toEqual([[], 2]);
    expect(manifestOf(backup).segments[0]).toEqual(manifestOf(older).segments[0]);
    expect(await verify('--backup', backup, '--against', seal)).toMatchObject({ ...SOUND, blobs: 1 });
  });

  it('is left out of a restore from a backup that was killed before dropping it, and the next backup drops it', async () => {
    const [killed, { segments, last }] = [copyOf(backup), manifestOf(backup)];
    cpSync(older, killed, { recursive: true });
    const { position } = manifestOf(older).last;
    const manifest = {
      ...manifestOf(older),
      last,
      segments: [...manifestOf(older).segments, { ...segments.at(-1), after: position }],
      erasing: { [subjectOf('secret')]: position + 1 },
    };
    writeFileSync(join(killed, 'manifest.json'), JSON.stringify(manifest));
    const target = await LocalNats.start();
    expect((await run('restore', killed, '--nats', target.url)).code).toBe(0);
    expect([filesWith(marker, target.dir), filesWith(kept, target.dir).length]).toEqual([[], 2]);
    await backUp(killed);
    expect([filesWith(marker, killed), manifestOf(killed)]).toEqual([[], manifestOf(backup)]);
  });

  it('is still deleted after a restore, and the restored Wakeline starts again after a later deletion', async () => {
    const options = { args: ['--restore', backup] };
    const first = await startDev(options);
    const { conversations } = new Client({ url: first.url });
    await expect(conversations.create('secret')).rejects.toMatchObject({ reason: 'deleted' });
    const minPosition = manifestOf(backup).last.position;
    expect((await conversations.messages('kept', { minPosition, from: 1 })).items[0].text).toBe(longText(kept));
    const { position } = await conversations.delete('kept');
    await until(() => filesWith(kept, join(first.data, 'log')).length === 0);
    await first.child.kill('SIGKILL');
    const second = await startDev({ ...options, data: first.data });
    expect(await new Client({ url: second.url }).conversations.list({ minPosition: position })).toMatchObject({
      items: [],
    });
    await second.child.kill('SIGKILL');
  });
});

it('verifies and backs up an interrupted erasure, and finishes it when lifecycle is back', async () => {
  const { marker } = await converse('halfway', 40);
  const [earlier, fresh] = [tempDir(), tempDir()];
  await backUp(earlier);
  const { position } = await client.conversations.delete('halfway');
  while (await log.at(position - 1));
  await services.lifecycle.child.kill('SIGKILL');
  expect(await typesOf('halfway')).toEqual(expect.arrayContaining(['created', 'deleted']));

  // A reader that races with an erasure can meet an event whose blob has lost its chunks.
  const name = `conversation.halfway.${sha256(longText(marker))}`;
  const { streams } = log.manager;
  const last_by_subj = `$O.${BLOB_BUCKET}.C.${name}.*`;
  for (let chunk; (chunk = await streams.getMessage(`OBJ_${BLOB_BUCKET}`, { last_by_subj }));)
    await streams.deleteMessage(`OBJ_${BLOB_BUCKET}`, chunk.seq, true);
  expect(await new JetStreamBlobStore(log).get(name)).toBeUndefined();

  expect(await verify()).toMatchObject(SOUND);
  for (const dir of [earlier, fresh]) {
    await backUp(dir);
    expect([filesWith(marker, dir), manifestOf(dir).missingBlobs]).toEqual([[], []]);
  }
  expect(await verify('--backup', fresh)).toMatchObject(SOUND);
  services.lifecycle = await serve('lifecycle', env);
  await erased('halfway');
  expect([await typesOf('halfway'), filesWith(marker, nats.dir)]).toEqual([['deleted', 'erased'], []]);
});

it('verifies and backs up while conversations are created and deleted', async () => {
  const [backup, seal] = [tempDir(), join(tempDir(), 'seal.json')];
  const ids = [];
  let busy = true;
  const load = (async () => {
    for (let step = 0; busy || step < 2; step++) {
      // Without a pause, the log would grow with the time that the checks take, and the checks with the log.
      await Promise.all([converse(`passing-${step}`), sleep(500)]);
      ids.push(`passing-${step}`);
      if (step > 0) await client.conversations.delete(ids.at(-2));
    }
  })();
  try {
    for (let round = 0; round < 3; round++)
      expect(await Promise.all([verify('--seal', seal), backUp(backup)])).toMatchObject([SOUND, undefined]);
  } finally {
    busy = false;
    await load;
  }
  expect(await verify('--backup', backup)).toMatchObject({ faults: [] });
});

async function sendFiller(id) {
  await client.conversations.create(id);
  await client.conversations.send(id, { text: 'x'.repeat(9 * 1024 * 1024) });
}

it.each([
  ['finished', 2],
  ['broken off', 1],
])('leaves on disk no part of an upload of reasoning that was %s', async (_, partCount) => {
  const id = `uploading-${partCount}`;
  const marker = `m${randomBytes(15).toString('hex')}`;
  await client.conversations.create(id);
  await client.conversations.send(id, { text: 'Think' });
  const { grant } = await client.conversations.claim(id, { worker: 'w', agent: 'a', ttlMs: 600_000 });
  const content = Buffer.alloc(2 * PART_BYTES, `${marker} `);
  const blob = { digest: sha256(content), bytes: content.length };
  for (let part = 0; part < partCount; part++) {
    const offset = part * PART_BYTES;
    const base64 = content.toString('base64', offset, offset + PART_BYTES);
    await client.conversations.upload(id, { lease: grant.lease, ...blob, offset, base64 });
    // Another conversation's text fills the file that has the first part, so that nothing else rewrites that file.
    if (part === 0) await sendFiller(`beside-${id}`);
  }
  expect(filesWith(marker, nats.dir)).not.toEqual([]);
  await client.conversations.delete(id);
  await erased(id);
  expect(filesWith(marker, nats.dir)).toEqual([]);
});

it('reports a message that was edited or lost in the view, and a lost event that no tombstone explains', async () => {
  const positions = [];
  for (const id of ['edited', 'lost', 'last']) {
    await client.conversations.create(id);
    positions.push((await client.conversations.send(id, { text: 'hello' })).position);
  }
  await client.conversations.delete('last');
  await erased('last');
  await query(
    env.WAKELINE_DATABASE_URL,
    `update wakeline_conversations.messages set json = replace(json, 'hello', 'bye') where id = 'edited';
     delete from wakeline_conversations.messages where id = 'lost'`,
  );
  expect((await verify()).faults.map(({ detail }) => detail)).toEqual(
    ['edited', 'lost'].map((id) => `the row of conversation ${id} differs from the log`),
  );
  await log.manager.streams.deleteMessage('WAKELINE', positions[0]);
  expect((await verify('--no-views')).faults).toMatchObject([
    { where: 'log', detail: expect.stringMatching(`1 event is lost or damaged, among positions .*${positions[0]}`) },
  ]);
});
