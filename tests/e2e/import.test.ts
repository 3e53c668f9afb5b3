import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { Child, CLI, defer, startDev, tempDir, until, wakeline } from '@testing';
import { Client } from '@wakeline/sdk';
import fc from 'fast-check';
import { importFile } from '../../apps/cli/src/conversations/import.js';
import { awkwardText } from '../support/arbitraries.js';

let dev, client, dir;
let count = 0;
beforeAll(async () => {
  dev = await startDev();
  client = new Client({ url: dev.url });
  dir = tempDir();
});

const RUNS = { numRuns: 12, endOnFailure: true };
const fresh = () => `c${++count}`;
const run = (...args) => wakeline(args, { WAKELINE_URL: dev.url }).result();
const said = (...texts) => texts.map((text, at) => ({ role: at % 2 ? 'model' : 'user', text }));
const old = (more = {}) => ({ id: fresh(), title: 'Old', timestamp: 1.7e12, messages: said('hi', 'hello'), ...more });
const lines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');
const lastPosition = async () => (await client.events({ kind: 'conversation', newestFirst: true })).items[0].position;

function file(content) {
  const path = join(dir, `${fresh()}.json`);
  writeFileSync(path, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  return path;
}
const load = (content) => importFile(client, file(content), 'nobody');

async function textOf(id, format) {
  let text = '';
  for await (const part of client.export(id, { format })) text += part;
  return text;
}
const exported = async (id) => JSON.parse(await textOf(id));

const SHAPES = {
  array: (texts) => `[\n${texts.join(',\n')}\n]`,
  lines: (texts) => texts.join('\n'),
  holder: (texts) => `{"theme":{"a":[1]},"conversationHistory":${SHAPES.array(texts)},"more":[{}]}`,
};
const layout = fc.record({ shape: fc.constantFrom(...Object.values(SHAPES)), indent: fc.constantFrom(0, 2) });
const message = fc.record(
  { role: fc.constantFrom('user', 'model', 'error'), text: awkwardText(40), images: fc.array(fc.base64String()) },
  { requiredKeys: ['role', 'text'], noNullPrototype: true },
);
const v1 = fc.record({
  title: fc.oneof(awkwardText(300), fc.constant('')),
  timestamp: fc.integer({ min: 1e11, max: 4e12 }),
  messages: fc.array(message, { maxLength: 5 }),
});
const SPOILERS = [
  (text) => text.replace('"messages"', '"massages"'),
  (text) => text.replace('"messages":', '"version":3,"messages":'),
  (text) => text.replace(/"timestamp": ?\d+/, '"timestamp":"01/02/2024"'),
  (text) => text.replace(/"timestamp": ?\d+/, '"timestamp":soon'),
  (text) => text.replace('"title"', '"title'),
  (text) => text.slice(0, text.lastIndexOf(']')),
  (text) => text.slice(0, -1),
];
const mixed = fc.array(fc.tuple(v1, fc.option(fc.constantFrom(...SPOILERS), { freq: 2 })), {
  minLength: 1,
  maxLength: 5,
});

async function loadMixed(entries, { shape, indent }) {
  const records = [...entries, [old()]].map(([record, spoil]) => ({ record: { id: fresh(), ...record }, spoil }));
  const texts = records.map(({ record, spoil }) => (spoil ?? String)(JSON.stringify(record, null, indent)));
  const which = (spoilt) => records.filter(({ spoil }) => Boolean(spoil) === spoilt).map(({ record }) => record);
  return { report: await load(shape(texts)), good: which(false), bad: which(true) };
}

it('turns any V1 record into V2, with all its data', () =>
  fc.assert(
    fc.asyncProperty(v1, async (fields) => {
      const record = { id: fresh(), ...fields };
      expect(await load(record)).toEqual({ total: 1, imported: 1, failed: [] });
      const metadata = { agentMode: 'chat', participatingAgents: [], tags: [], archived: false };
      expect(await exported(record.id)).toEqual({ ...record, version: 2, lastUpdated: record.timestamp, metadata });
    }),
    RUNS,
  ));

it('names any record that it cannot read, skips it, and continues with the rest', () =>
  fc.assert(
    fc.asyncProperty(mixed, layout, async (entries, how) => {
      const { report, good, bad } = await loadMixed(entries, how);
      expect(report.failed).toEqual(bad.map(({ id }) => ({ id, error: expect.stringMatching(/^line \d+: \w/) })));
      for (const { id, messages } of good) expect((await exported(id)).messages).toEqual(messages);
      for (const { id } of bad) await expect(client.conversations.get(id)).rejects.toMatchObject({ code: 'not_found' });
    }),
    RUNS,
  ));

it('counts each record of any file as either imported or failed', () =>
  fc.assert(
    fc.asyncProperty(mixed, layout, async (entries, how) => {
      const { report, good, bad } = await loadMixed(entries, how);
      expect([report.total, report.imported, report.failed.length]).toEqual([
        entries.length + 1,
        good.length,
        bad.length,
      ]);
    }),
    { ...RUNS, numRuns: 30 },
  ));

it('keeps any imported conversation in V2 through later changes', () =>
  fc.assert(
    fc.asyncProperty(v1, awkwardText(40), async (fields, text) => {
      const id = fresh();
      await load({ id, ...fields });
      const { event } = await client.conversations.send(id, { text });
      const timestamp = Date.parse(event.time);
      expect(await exported(id)).toMatchObject({
        ...{ version: 2, timestamp: fields.timestamp, lastUpdated: timestamp, metadata: { agentMode: 'chat' } },
        messages: [...fields.messages, { role: 'user', text, timestamp }],
      });
    }),
    RUNS,
  ));

it('orders and pages messages as the file has them, when their timestamps tie or run backwards', async () => {
  const messages = Array.from({ length: 1203 }, (_, at) => ({
    role: 'user',
    text: `${at}`,
    timestamp: 2e12 - (at >> 1),
  }));
  const record = old({ messages });
  await load(record);
  const { items } = await client.conversations.messages(record.id, { from: 998, limit: 4 });
  expect(items.map(({ text }) => text)).toEqual(['998', '999', '1000', '1001']);
  expect((await exported(record.id)).messages).toEqual(messages);
  const { stdout } = await run('conversation', 'messages', record.id);
  expect([stdout.split('\n', 2), stdout.endsWith('\n1202   user  1202\n')]).toEqual([
    ['INDEX  ROLE  TEXT', '0      user  0'],
    true,
  ]);
});

it('keeps every digit of a 64-bit number in an unknown field', async () => {
  const id = fresh();
  const message = '{"role":"user","text":"hi","snowflake":1234567890123456789}';
  await load(
    `{"id":"${id}","messages":[${message}],"metadata":{"channel":9007199254740993},"guild":[18446744073709551615]}`,
  );
  const text = await textOf(id);
  for (const part of [message, '"channel":9007199254740993', '"guild":[18446744073709551615]'])
    expect(text).toContain(part);
});

it('keeps unknown fields, and values beyond its limits, through import and export twice', async () => {
  const record = old({
    ...{ version: 2, title: 'long '.repeat(99), lastUpdated: 1.8e12, folder: { path: ['a', null] }, ['__proto__']: 1 },
    messages: [
      { role: 'system', text: 'Be brief', id: 7, index: 'x' },
      { role: 'user', text: 'look', images: [{ url: 'cat.png' }], extra: { digest: 'a'.repeat(64), bytes: 1 } },
    ],
    metadata: {
      ...{ agentMode: 'architect', archived: true, participatingAgents: ['a', 'a'], colour: 'red' },
      tags: Array.from({ length: 40 }, (_, at) => `${at}`.padEnd(70, '.')),
    },
  });
  await load(record);
  const first = await textOf(record.id);
  expect(JSON.parse(first)).toEqual(record);
  const id = fresh();
  await load(first.replace(record.id, id));
  expect(await textOf(id)).toBe(first.replace(record.id, id));

  const { title, tags, mode } = await client.conversations.get(id);
  expect([title.length, tags.length, tags[0].length, mode]).toEqual([256, 32, 64, 'chat']);
  await client.conversations.rename(id, { title: 'Short' });
  await client.conversations.tag(id, { remove: tags.slice(1) });
  expect(await exported(id)).toMatchObject({ title: 'Short', metadata: { tags: [tags[0]], colour: 'red' } });
});

it('reads other spellings, times and encodings alike, from a file or from stdin', async () => {
  const parts = [{ type: 'text', text: 'é😀' }];
  const messages = [
    { role: 'Human', content: parts },
    { role: 'assistant', content: 'b' },
  ];
  const ENCODINGS = [
    [1_700_000_000, (text) => Buffer.from(`\ufeff${text}`)],
    ['1700000000000', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['2023-11-14T23:13:20+01:00', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
    ['2023-11-14 22:13:20', (text) => Buffer.from(text)],
  ];
  for (const [at, [timestamp, encode]] of ENCODINGS.entries()) {
    const record = old({ timestamp, messages });
    const content = encode(JSON.stringify(record, null, 2).replaceAll('\n', '\r\n'));
    const piped = ['-c', 'cat "$0" | "$@"', file(content), process.execPath, CLI, 'import', '-', '--url', dev.url];
    await (at === 1 ? new Child('sh', piped).exited : load(content));
    const { timestamp: ms, messages: read } = await exported(record.id);
    expect([ms, read]).toEqual([
      1.7e12,
      [
        { role: 'user', text: 'é😀', content: parts },
        { role: 'model', text: 'b' },
      ],
    ]);
  }
});

it('maps ids that it cannot use to stable ones, and exports the original ids', async () => {
  const metadata = { tags: ['mapped'] };
  const ids = ['a.b', 'a b', '会話', 4711, undefined];
  const long = ['12345678901234567890', '12345678901234567891'];
  const text =
    lines(ids.map((id) => old({ id, metadata }))) +
    long.map((id) => lines([old({ id, metadata })]).replace(`"${id}"`, id)).join('');
  expect([await load(text), await load(text)]).toEqual(Array(2).fill({ total: 7, imported: 7, failed: [] }));
  const { items } = await client.conversations.list({ tag: 'mapped' });
  const originals = await Promise.all(items.map(async ({ id }) => (await exported(id)).metadata.originalId));
  expect(originals.sort()).toEqual([...ids, ...long].sort());
});

it('opens no turn, and changes nothing when a file is imported again', async () => {
  const [first, unanswered] = [old(), old({ messages: said('anyone?') })];
  const path = file(
    `${lines([first, { ...first, messages: said('other') }, first])}{"id":"cut","mess\n${lines([unanswered])}`,
  );
  const result = await run('import', path, '--json');
  expect([result.code, JSON.parse(result.stdout)]).toEqual([
    1,
    {
      ...{ total: 5, imported: 3 },
      failed: [
        { id: first.id, error: expect.stringMatching(/^line 2: .* with other content/) },
        { id: 'cut', error: expect.stringMatching(/^line 4: It is not valid JSON/) },
      ],
    },
  ]);
  const position = await lastPosition();
  expect(await run('import', path, '--json')).toEqual(result);
  expect(await lastPosition()).toBe(position);
  expect(await client.conversations.get(unanswered.id)).toMatchObject({ state: 'idle', agent: null, revision: 1 });
});

it('counts the export of a live conversation as already imported, until the two differ', async () => {
  const id = fresh();
  await client.conversations.create(id, { pool: 'nobody' });
  await client.conversations.send(id, { text: 'one', files: [{ path: 'a.txt', content: 'A' }] });
  const record = await exported(id);
  expect(record.messages).toMatchObject([{ role: 'user', text: 'one', files: [{ path: 'a.txt', content: 'A' }] }]);
  expect(await load(record)).toEqual({ total: 1, imported: 1, failed: [] });
  expect(await load({ ...record, messages: said('two') })).toMatchObject({ imported: 0 });
});

it('resumes an import that was killed', async () => {
  const record = old({ messages: said(...Array.from({ length: 5 }, (_, at) => `${at} `.padEnd(140_000, '.'))) });
  const path = file(record);
  let parts = 0;
  const relay = createServer(async (request, response) => {
    if (++parts > 2) return;
    const { body } = await dev.api.send('POST', request.url, await buffer(request));
    response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  defer(() => relay.close());
  const child = wakeline(['import', path], { WAKELINE_URL: `http://127.0.0.1:${relay.address().port}` });
  await until(() => parts > 2);
  await child.kill('SIGKILL');
  await expect(client.conversations.send(record.id, { text: 'x' })).rejects.toMatchObject({ reason: 'importing' });
  expect(await run('import', path)).toMatchObject({ code: 0, stdout: 'Imported 1 of 1 record\n' });
  expect((await exported(record.id)).messages).toEqual(record.messages);
});

it('carries a message over 1 MiB, and exports it the same over HTTP and NATS', async () => {
  const record = old({ messages: said('a', `${'é😀\n'.repeat(200_000)}\ud83d`, 'b'), notes: 'n'.repeat(600_000) });
  expect(await load(record)).toMatchObject({ imported: 1 });
  const { body } = await dev.api.get(`/v1/conversations/${record.id}/export?minPosition=${await lastPosition()}`);
  expect(body).toMatchObject(record);
  const out = join(dir, 'large.json');
  await run('conversation', 'export', record.id, '--url', dev.natsUrl, '--out', out);
  expect(JSON.parse(readFileSync(out, 'utf8'))).toEqual(body);
});

it('ends an export where the conversation ended when it began', async () => {
  const record = old();
  await load(record);
  const nats = new Client({ url: dev.natsUrl });
  defer(() => nats.close());
  await nats.conversations.get(record.id, { minPosition: await lastPosition() });
  let text = '';
  for await (const part of nats.export(record.id)) {
    if (!text) await nats.conversations.send(record.id, { text: 'late' });
    text += part;
  }
  expect(JSON.parse(text).messages).toEqual(record.messages);
});

it('writes Markdown whose structure no title or open code block can break', async () => {
  const record = old({ title: 'a\n## User <b>', messages: said('see\n```js\nlet', 'ok') });
  await load(record);
  const text = await textOf(record.id, 'markdown');
  expect([text.split('\n')[0], text.slice(text.indexOf('\n## '))]).toEqual([
    '# a \\#\\# User \\<b\\>',
    '\n## User\n\nsee\n```js\nlet\n```\n\n## Model\n\nok\n',
  ]);
});

it('says what is wrong with a file that is empty, is not JSON, is truncated or is not Unicode', async () => {
  await expect(load(' \n')).rejects.toThrow('is empty');
  await expect(load('id,title\n1,a\n')).rejects.toThrow('it is not JSON');
  await expect(load('PK\x03\x04...')).rejects.toThrow('it is a ZIP archive');
  await expect(load(Buffer.from('{}', 'utf16le'))).rejects.toThrow('not in UTF-8');
  await expect(importFile(client, join(dir, 'none'))).rejects.toThrow('there is no such file');
  expect(await load(`[${JSON.stringify(old())},`)).toMatchObject({
    imported: 1,
    failed: [{ error: expect.stringContaining('ends inside its array') }],
  });
  expect(await load(Buffer.from(lines([old({ title: 'é' }), old()]), 'latin1'))).toMatchObject({
    imported: 1,
    failed: [{ error: expect.stringContaining('not valid UTF-8') }],
  });
});

it('keeps queued replies with their messages through an export and an import, and accepts a bare tool call', async () => {
  const said = (role, text, turn) => ({ role, text, ...(turn !== undefined && { turn, outcome: 'completed' }) });
  const messages = [said('user', 'Q1'), said('user', 'Q2'), said('model', 'A1', 0), said('model', 'A2', 1)];
  const path = join(dir, 'queued.json');
  const foreign = { role: 'assistant', turn: 0, tool_calls: [] };
  writeFileSync(path, JSON.stringify({ id: 'queued', messages: [...messages, foreign] }));
  expect((await wakeline(['import', path, '--url', dev.url]).result()).code).toBe(0);
  const { items } = await client.conversations.messages('queued');
  expect(items.map(({ turn }) => turn)).toEqual([undefined, undefined, 0, 1, undefined]);
  const exported = async (format) => (await dev.api.get(`/v1/conversations/queued/export?format=${format}`)).body;
  expect((await exported('json')).messages).toEqual([...messages, { ...foreign, role: 'model', text: '' }]);
  expect((await exported('markdown')).match(/^[QA]\d/gm)).toEqual(['Q1', 'A1', 'Q2', 'A2']);
});

it.each(['chatgpt', 'claude', 'open-webui'])('imports an export of %s as it is, and only once', async (name) => {
  const path = `libs/sdk/src/import/applications/${name}.sample.json`;
  for (let times = 0; times < 2; times++)
    expect(await run('import', path)).toMatchObject({ code: 0, stdout: 'Imported 1 of 1 record\n' });
  const { title, timestamp, messages } = await exported(`from-${name}`);
  expect([title, timestamp, messages.at(-1).text]).toEqual(['Tides', 1.7e12, 'High tide is at six.']);
});

it("counts a record as already imported when an earlier release stored its tool result as a user's message", async () => {
  const record = old({ messages: [...said('hi', 'hello'), { role: 'tool', text: '06:00' }] });
  const messages = [...said('hi', 'hello'), { role: 'user', text: '06:00', extra: '{"role":"tool"}' }];
  await client.conversations.import(record.id, { fingerprint: 'earlier', total: 3, messages, pool: 'nobody' });
  expect(await load(record)).toEqual({ total: 1, imported: 1, failed: [] });
});

it('marks an imported reply as truncated in Markdown only if it was', async () => {
  const replies = ['stop', 'length'].map((finishReason) => ({ role: 'model', text: 'hello', finishReason }));
  const record = old({ messages: [...said('hi'), ...replies] });
  await load(record);
  expect((await textOf(record.id, 'markdown')).match(/^## .*/gm)).toEqual([
    '## User',
    '## Model',
    '## Model (cut off)',
  ]);
});
