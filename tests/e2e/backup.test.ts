import { cpSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import {
  FAMILY,
  lifeOf,
  LocalNats,
  newDatabase,
  openLog,
  processState,
  query,
  serveAll,
  dataWithEmptyViews,
} from '@testing';
import { Api, profile, startDev, tempDir, until, wakeline, write, writeNaming } from '@testing';
import '@testing/tidy';
import { JetStreamBlobStore, readRestoration, sha256, SNAPSHOT_BUCKET } from '@wakeline/log';

const run = (nats, ...args) => wakeline([...args, '--nats', nats.url]).result();
const manifestOf = (dir) => JSON.parse(readFileSync(join(dir, 'manifest.json'), 'utf8'));
const fresh = async () => LocalNats.start().then(async (nats) => ({ url: nats.url, log: await openLog(nats.url) }));
const failure = (text) => ({ code: 1, stderr: expect.stringMatching(text) });

async function contents(log, through) {
  const all = [];
  for await (const entries of log.readRange(0, through))
    all.push(...entries.map(({ position, subject, body }) => `${position} ${subject} ${sha256(body)}`));
  return all;
}

describe('a backup of a log with gaps, a blob and a foreign message', () => {
  const dir = tempDir();
  const blob = `conversation.blobby.${sha256('large text')}`;
  let source, end;
  const copy = () => ((to) => (cpSync(dir, to, { recursive: true }), to))(tempDir());

  beforeAll(async () => {
    source = await fresh();
    const { log } = source;
    const gap = async (count) => {
      await Promise.all(Array.from({ length: count }, () => log.js.publish('wakeline.log.gone', '')));
      await log.manager.streams.purge('WAKELINE', { filter: 'wakeline.log.gone' });
    };
    await gap(2);
    await new JetStreamBlobStore(log).put(blob, Buffer.from('large text'));
    await writeNaming(log, 'blobby', 'large text', { title: '\ufeffé\ud83d' }, '2020-01-01T00:00:00Z');
    await gap(1500);
    await log.js.publish('wakeline.log.agent.spoiled', Uint8Array.of(0xff, 0, 10));
    await Promise.all(Array.from({ length: 600 }, (_, index) => write(log, `a${index}`, ...lifeOf('a', 50))));
    end = await log.end();
    expect((await run(source, 'backup', dir)).code).toBe(0);
  });

  async function expectRestored({ log }, through = end) {
    expect(await contents(log, through)).toEqual(await contents(source.log, through));
    expect(await readRestoration(log)).toMatchObject({ underWay: false, last: { position: through + 1 } });
    expect(await log.end()).toBe(through + 1);
    expect(Buffer.from(await new JetStreamBlobStore(log).get(blob)).toString()).toBe('large text');
  }

  it('writes an archive that gzip and a JSON parser can read', () => {
    const { segments } = manifestOf(dir);
    const packed = readFileSync(join(dir, segments[0].file));
    const [first, second] = gunzipSync(packed)
      .toString()
      .split('\n', 2)
      .map((line) => JSON.parse(line));
    expect([segments.length > 1, sha256(packed)]).toEqual([true, segments[0].sha256]);
    expect([first.position, JSON.parse(first.body).source]).toEqual([3, '/conversations/blobby']);
    expect(second).toEqual({ position: 1504, subject: 'wakeline.log.agent.spoiled', base64: '/wAK' });
  });

  it('restores every position, subject and body, with snapshots, and only once', async () => {
    const target = await fresh();
    expect(await run(target, 'restore', dir)).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/Side effects, revocations and erasures/),
    });
    expect((await run(target, 'restore', dir)).stdout).toContain('nothing was written');
    await expectRestored(target);
    const grown = copy();
    await run(target, 'backup', grown);
    await write(target.log, 'later', ...lifeOf('later', 1));
    expect((await run(target, 'restore', grown)).stdout).toContain('nothing was written');
    expect((await target.log.manager.streams.info(`KV_${SNAPSHOT_BUCKET}`)).state.messages).toBe(600);
  });

  it('restores up to a position or a time, also into a stream that an older server made', async () => {
    const [byPosition, byTime] = [await fresh(), await fresh()];
    await byPosition.log.manager.streams.update('WAKELINE', { allow_atomic: false });
    await run(byPosition, 'restore', dir, '--until', 2000);
    await expectRestored(byPosition, 2000);
    await run(byTime, 'restore', dir, '--until', '2021-01-01');
    await expectRestored(byTime, 1504);
    expect(await run(byTime, 'restore', dir)).toMatchObject(failure('other events .* from position 1505'));
    expect(await run(byTime, 'restore', dir, '--until', end + 1)).toMatchObject(failure('past the end of the backup'));
  });

  it('resumes a restore that was killed, and no service acts on the half-restored log meanwhile', async () => {
    const target = await fresh();
    const restore = wakeline(['restore', dir, '--nats', target.url]);
    await until(async () => (await target.log.end()) > 2000);
    await restore.kill('SIGKILL');
    expect(await target.log.end()).toBeLessThan(end);
    const lifecycle = wakeline(['serve', 'lifecycle', '--port', 0], {
      WAKELINE_ACCESS: 'open',
      WAKELINE_NATS_URL: target.url,
    });
    await lifecycle.prints(/listening/);
    const reply = await target.log.nats.request('wakeline.v1.cmd.agent.eager.register', '{"name":"e","version":"1"}', {
      timeout: 20_000,
    });
    expect(reply.json()).toMatchObject({ code: 'unavailable', reason: 'restoring' });
    expect(await run(target, 'backup', tempDir())).toMatchObject(failure('has not finished'));
    expect(await run(target, 'verify', '--no-views')).toMatchObject(failure('has not finished'));
    expect((await run(target, 'restore', dir)).code).toBe(0);
    await expectRestored(target);
  });

  it('fails the verification of a backup that has no events', async () => {
    const [empty, to] = [await fresh(), tempDir()];
    await run(empty, 'backup', to);
    expect(await run(empty, 'verify', '--backup', to)).toMatchObject(failure('no event to restore'));
  });

  it('refuses to back up or restore when the log and the archive hold different events', async () => {
    const other = await fresh();
    await write(other.log, 'other', ...lifeOf('other', 5));
    expect(await run(other, 'restore', dir)).toMatchObject(
      failure('holds other events .* from position 1;.*wakeline dev --data NEW --restore'),
    );
    expect(await run(other, 'backup', dir)).toMatchObject(failure('that this log lacks'));
    expect([await other.log.end(), (await readRestoration(other.log)).underWay, manifestOf(dir).last.position]).toEqual(
      [5, false, end],
    );
  });

  const flip = (path) =>
    writeFileSync(
      path,
      readFileSync(path).map((byte, at) => (at === 20 ? byte ^ 1 : byte)),
    );
  const edit = (path, change) => writeFileSync(path, change(readFileSync(path, 'utf8')));
  const withoutSegment = (text) =>
    JSON.stringify({ ...JSON.parse(text), segments: JSON.parse(text).segments.toSpliced(1, 1) });
  it.each([
    ['a flipped bit', (to, last) => flip(join(to, last)), 'jsonl.gz does not match its digest \\(positions \\d+ to'],
    ['a missing segment', (to, last) => rmSync(join(to, last)), 'jsonl.gz is missing'],
    ['an altered blob', (to) => flip(join(to, 'blobs', `${blob}.gz`)), 'blobs/conversation.blobby'],
    [
      'a segment left out',
      (to) => edit(join(to, 'manifest.json'), withoutSegment),
      'manifest.json leaves out what follows',
    ],
    [
      'a newer format',
      (to) => edit(join(to, 'manifest.json'), (text) => text.replace('"version": 1', '"version": 2')),
      'version is of a newer',
    ],
  ])('names %s in an archive before it writes anything', async (_, damage, message) => {
    const [altered, target] = [copy(), await fresh()];
    damage(altered, manifestOf(dir).segments.at(-1).file);
    expect(await run(target, 'restore', altered)).toMatchObject(failure(message));
    expect(await wakeline(['verify', '--backup', altered]).result()).toMatchObject(failure(message));
    expect(await target.log.end()).toBe(0);
  });

  it('adds only what is new, and a killed run leaves the earlier backup whole', async () => {
    const grown = copy();
    const stamps = () => manifestOf(dir).segments.map(({ file }) => statSync(join(grown, file)).mtimeMs);
    const before = stamps();
    await Promise.all(
      Array.from({ length: 100 }, (_, index) =>
        write(
          source.log,
          `big${index}`,
          ...lifeOf('b', 20).map(([name, data]) => [name, { ...data, pad: 'x'.repeat(30_000) }]),
        ),
      ),
    );
    const killed = wakeline(['backup', grown, '--nats', source.url]);
    await until(() => readdirSync(join(grown, 'events')).length > before.length);
    expect(await killed.kill('SIGKILL')).toBe('SIGKILL');
    const target = await fresh();
    await run(target, 'restore', grown);
    await expectRestored(target, manifestOf(grown).last.position);

    expect(JSON.parse((await run(source, 'backup', grown, '--json')).stdout).position).toBe(end + 2000);
    expect(JSON.parse((await run(source, 'backup', grown, '--json')).stdout).added).toBe(0);
    expect(stamps()).toEqual(before);
  });
});

it('gives the same answers after a backup under load, the loss of NATS and Postgres, and a restore while agents reconnect', async () => {
  const [nats, database, dir] = [await LocalNats.start(), new URL(await newDatabase()), tempDir()];
  const env = { WAKELINE_NATS_URL: nats.url, WAKELINE_DATABASE_URL: database.href };
  const first = await serveAll(env);
  const { api } = first.gateway;
  const holders = [api.url, nats.url].map((url, index) =>
    wakeline(['exec', '--url', url, '--id', `held-${index}`, '--', ...FAMILY]),
  );
  const pids = await Promise.all(holders.map((holder) => holder.prints(/pids (\d+)/)));
  await Promise.all([api.reaches('held-0', 'running'), api.reaches('held-1', 'running')]);

  let busy = true;
  const load = [0, 1, 2, 3].map(async (client) => {
    for (let step = 0; busy; step++) await api.create(`load-${client}-${step}`, 'starting', 'running');
  });
  for (let round = 0; round < 2; round++) expect((await run(nats, 'backup', dir)).code).toBe(0);
  busy = false;
  await Promise.all(load);
  await run(nats, 'backup', dir);
  const end = api.position;
  const seal = join(tempDir(), 'seal.json');
  expect((await run(nats, 'verify', '--seal', seal)).code).toBe(0);
  const loaded = async (api) =>
    (await api.read('/v1/agents?limit=1000')).items
      .filter(({ id }) => id.startsWith('load'))
      .map((agent) => ({ ...agent, uptimeMs: 0 }));
  const answers = async (api) => ({
    now: await loaded(api),
    then: await api.read(`/v1/agents?limit=1000&at=${end}`),
    events: (await api.get(`/v1/events?at=${end}`, { accept: 'text/csv' })).body,
  });
  const before = await answers(api);

  await Promise.all([nats.down('SIGKILL'), ...Object.values(first).map(({ child }) => child.kill('SIGKILL'))]);
  rmSync(join(nats.dir, 'log'), { recursive: true });
  const name = database.pathname.slice(1);
  for (const statement of [`drop database ${name} with (force)`, `create database ${name}`])
    await query(process.env.TEST_POSTGRES_URL, statement);
  await nats.up();
  const waiting = Object.entries(first).map(([service, { url }]) =>
    wakeline(['serve', service, '--port', new URL(url).port], {
      ...env,
      WAKELINE_ACCESS: 'open',
      WAKELINE_AWAIT_RESTORE: 'true',
    }),
  );
  await Promise.all(waiting.map((child) => child.prints(/listening/)));
  wakeline(['exec', '--url', api.url, '--id', 'newcomer', '--', ...FAMILY]);
  const log = await openLog(nats.url);
  for (const id of ['held-0', 'held-1'])
    await log.nats.subscribe(`wakeline.v1.cmd.agent.${id}.heartbeat`, { max: 2 })[Symbol.asyncIterator]().next();
  for (const answer of [
    await api.command('eager', 'register', { name: 'e', version: '1' }),
    await api.get('/v1/agents'),
  ]) {
    expect(answer).toMatchObject({ status: 503, body: { reason: 'restoring' } });
  }
  expect([await log.end(), (await api.get('/health/ready')).status, ...pids.map(processState)]).toEqual([
    0,
    503,
    'running',
    'running',
  ]);

  expect((await run(nats, 'restore', dir)).code).toBe(0);
  const after = new Api(api.url);
  await until(() => after.read('/v1/events?limit=1'));
  expect(await answers(after)).toEqual(before);
  expect([...(await Promise.all(holders.map(({ exited }) => exited))), ...pids.map(processState)]).toEqual([
    1,
    1,
    'gone',
    'gone',
  ]);
  await after.reaches('newcomer', 'running');
  expect((await run(nats, 'verify', '--against', seal)).code).toBe(0);
  const cli = async (...args) => (await wakeline([...args, '--url', api.url]).result()).stdout;
  expect(await cli('why', 'agent', 'held-1')).toMatch(
    /a restore voided its lease.*following: system main was restored from a backup/s,
  );
  expect((await after.read('/v1/systems/main')).workersHeld).toBe(true);
  expect(JSON.parse(await cli('system', 'release', 'main', '--json')).entity.workersHeld).toBe(false);
});

it('restores the archive of format 1, as every release must', async () => {
  const options = { args: ['--restore', 'tests/e2e/backup-v1'], data: await dataWithEmptyViews(), env: {} };
  const { api, natsUrl, child } = await startDev(options);
  const { items } = await api.read('/v1/agents?includeRetired=true');
  expect(items).toMatchObject([
    { id: 'indexer', state: 'running', lease: null, labels: { note: 'naïve 😀' }, revision: 4 },
    { id: 'scout-1', state: 'failed', reason: 'out of memory', version: '1.1.0', retired: true, revision: 9 },
  ]);
  expect(await api.read('/v1/systems/main')).toMatchObject({ removedMessages: 1, workersHeld: true, revision: 4 });
  const report = JSON.parse(
    (await run({ url: natsUrl }, 'verify', '--against', 'tests/e2e/backup-v1.seal.json', '--json')).stdout,
  );
  expect(report).toMatchObject({ ok: true, events: 17, warnings: [] });
  const [file] = readdirSync('tests/e2e/backup-v1/blobs');
  const restored = await new JetStreamBlobStore(await openLog(natsUrl)).get(file.replace('.gz', ''));
  expect(gunzipSync(readFileSync(join('tests/e2e/backup-v1/blobs', file))).equals(restored)).toBe(true);

  // The same command again only starts it.
  await api.create('later');
  await child.kill('SIGKILL');
  expect((await (await startDev(options)).api.read('/v1/agents')).items).toHaveLength(2);
});

describe('a backup of a log whose commands each appended three events', () => {
  const dir = tempDir();
  let source;

  beforeAll(async () => {
    source = await fresh();
    let prevhash;
    const bodyAt = (revision) => {
      const event = {
        specversion: '1.0',
        id: crypto.randomUUID(),
        source: '/agents/a',
        type: `wakeline.agent.${revision === 1 ? 'registered' : 'reregistered'}.v1`,
        time: new Date(revision * 1000).toISOString(),
        revision,
        prevhash,
        commandid: `command-${Math.ceil(revision / 3)}`,
        data: profile('a', { labels: { note: 'x'.repeat(300_000) } }),
      };
      const body = Buffer.from(JSON.stringify(event));
      prevhash = sha256(body);
      return body;
    };
    for (let last = 0; last < 18; last += 3) {
      await source.log.append('wakeline.log.agent.a', [last + 1, last + 2, last + 3].map(bodyAt), last);
    }
    expect((await run(source, 'backup', dir)).code).toBe(0);
  });

  it('ends a segment only between two commands', () => {
    expect(manifestOf(dir).segments.map(({ through }) => through)).toEqual([15, 18]);
  });

  it.each([
    [5, 3],
    [6, 6],
    [17, 15],
    ['1970-01-01T00:00:04Z', 6],
  ])('restores only whole commands up to %s, and the restored log verifies', async (limit, through) => {
    const target = await fresh();
    expect((await run(target, 'restore', dir, '--until', limit)).stdout).toContain(`up to position ${through}`);
    expect(await contents(target.log, through)).toEqual(await contents(source.log, through));
    expect((await run(target, 'verify', '--no-views')).code).toBe(0);
  });
});
