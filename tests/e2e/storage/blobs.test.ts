import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { Objm } from '@nats-io/obj';
import { filesWith } from '@testing/disk';
import { newDatabase, openLog, startDev, tempDir, until, wakeline } from '@testing';
import { JetStreamBlobStore, sha256 } from '@wakeline/log';

let dev, log;
const run = (...args) => wakeline(args, { WAKELINE_URL: dev.url, WAKELINE_NATS_URL: dev.natsUrl }).result();
const post = (path, body = {}, headers) => dev.api.send('POST', `/v1/${path}`, JSON.stringify(body), headers);
const isOnDisk = (marker) => filesWith(marker, join(dev.data, 'log')).length > 0;

function longText() {
  const marker = `m${randomBytes(15).toString('hex')}`;
  return { marker, text: `${marker} `.repeat(25_000) };
}

beforeAll(async () => {
  dev = await startDev({ env: { WAKELINE_DATABASE_URL: await newDatabase(), WAKELINE_BLOB_GRACE_MS: '7000' } });
  log = await openLog(dev.natsUrl);
});

it("does not mistake anything in a tool's parameters for a blob reference", async () => {
  const parameters = { digest: 'a'.repeat(64), bytes: 12 };
  const capabilities = [{ name: 'hash', version: '1', tools: [{ name: 'sum', parameters }] }];
  await dev.api.must('hasher', 'register', { name: 'hasher', version: '1', capabilities });
  expect((await post('conversations/tooled/create', { capabilities })).status).toBe(200);
  const backup = tempDir();
  const results = [await run('verify'), await run('backup', backup), await run('verify', '--backup', backup)];
  expect(results).toMatchObject([{ code: 0 }, { code: 0 }, { code: 0 }]);
});

it('leaves no blob of sends that raced with one idempotency key, once their conversation is erased', async () => {
  const { marker, text } = longText();
  await post('conversations/raced/create', { pool: 'unserved' });
  const send = () => post('conversations/raced/send', { text }, { 'idempotency-key': 'same' });
  expect((await Promise.all([send(), send(), send()])).map(({ status }) => status)).toEqual([200, 200, 200]);
  expect(isOnDisk(marker)).toBe(true);
  await post('conversations/raced/delete');
  await until(async () => (await dev.api.get('/v1/events?type=wakeline.conversation.erased.v1')).body.items.length > 0);
  expect(isOnDisk(marker)).toBe(false);
});

it('stores no blob for a run that does not exist', async () => {
  const { marker, text: prompt } = longText();
  const call = { lease: 'l', key: 'k', purpose: 'plan', provider: 'p', model: 'm', inputTokens: 0, outputTokens: 0 };
  expect((await post('runs/nosuch/call', { ...call, durationMs: 0, prompt })).status).toBe(404);
  expect(isOnDisk(marker)).toBe(false);
});

it('erases the blobs and the unfinished uploads that no event names, and keeps the others', async () => {
  const [named, refused, cutShort, refusedFirst] = [longText(), longText(), longText(), longText()];
  await post('conversations/busy/create', { pool: 'unserved' });
  await post('conversations/busy/send', { text: named.text });
  for (const { text } of [refused, refusedFirst])
    expect((await post('conversations/busy/send', { text, whenBusy: 'reject' })).status).toBe(409);
  await log.js.publish('$O.WAKELINE_BLOBS.C.anUploadWithNoRecord', cutShort.text);
  expect((await post('conversations/busy/send', { text: refusedFirst.text })).status).toBe(200);
  expect([refused, cutShort].map(({ marker }) => isOnDisk(marker))).toEqual([true, true]);

  await until(() => !isOnDisk(refused.marker) && !isOnDisk(cutShort.marker));
  const { items } = (await dev.api.get('/v1/conversations/busy/messages?from=1')).body;
  expect([items[0].text === refusedFirst.text, isOnDisk(named.marker)]).toEqual([true, true]);
  expect(await run('verify')).toMatchObject({ code: 0 });
});

it("writes objects that NATS's own client reads, and reads those that it writes", async () => {
  const content = randomBytes(1_200_000);
  const [ours, theirs] = ['ours', 'theirs'].map((id) => `run.${id}.${sha256(content)}`);
  const blobs = new JetStreamBlobStore(log);
  await blobs.put(ours, content);
  const store = await new Objm(log.js).open('WAKELINE_BLOBS');
  await store.putBlob({ name: theirs }, content);
  await blobs.put(theirs, content);
  const read = [await store.getBlob(ours), await blobs.get(theirs), await store.getBlob(theirs)];
  expect(read.map((bytes) => content.equals(bytes))).toEqual([true, true, true]);
});
