import { jest } from '@jest/globals';
import { Kvm } from '@nats-io/kv';
import { emptyLog, lifeOf, LocalNats, openLog, profile, startNats, until, write } from '@testing';
import { agent, board } from '@wakeline/domain';
import { isStoreFull, Reserve } from './reserve.js';
import { EntityLoader, logSubject, SNAPSHOT_BUCKET, JetStreamSnapshotStore, LOG_STREAM } from '../index.js';

let log, loader;
beforeAll(async () => {
  log = await openLog(await startNats());
  loader = new EntityLoader(log, new JetStreamSnapshotStore(log, 1, () => {}));
});
beforeEach(() => emptyLog(log));
afterEach(() => jest.restoreAllMocks());

const subject = (id) => logSubject('agent', id);
const append = (id, expected, text = id) => log.append(subject(id), [Buffer.from(text)], expected);
const textAt = async (position) => Buffer.from((await log.at(position)).body).toString();
const consumers = async () => (await log.manager.streams.info(LOG_STREAM)).state.consumer_count;

describe('append', () => {
  const ids = Array.from({ length: 20 }, (_, index) => `a${index}`);

  it('returns "unclear" when the server does not answer', async () => {
    await log.manager.streams.delete(LOG_STREAM);
    expect(await Promise.all(ids.map((id) => append(id, 0)))).toEqual(Array(20).fill('unclear'));
    await log.create(1);
  });

  it.each([
    [2, {}],
    [3, {}],
    [7, {}],
    [7, { sync_interval: 'always' }],
  ])('finishes an append of %i events that fills the store, with %j', async (count, settings) => {
    const server = await LocalNats.start({ jetstream: { store_dir: 'log', max_file_store: 2_050_000, ...settings } });
    const small = await openLog(server.url);
    await new Reserve(small, 1).replenish();
    const bodies = Array.from({ length: count }, (_, index) => Buffer.alloc(60_000, index));
    // The room beside the reserve ends with the 17th event.
    const torn = Math.floor(17 / count);
    for (const id of ids.slice(0, torn)) await small.append(subject(id), bodies, 0);
    expect(await small.append(subject(ids[torn]), bodies, 0)).toBe('unclear');
    const stored = [];
    for await (const { body } of small.walk(subject(ids[torn]), 0)) stored.push(body[0]);
    expect(stored).toEqual(bodies.map((body) => body[0]));
    expect(await isStoreFull(small)).toBe(true);
  });

  it('refuses an append of several events when the store is full, and stores none of them', async () => {
    const server = await LocalNats.start({ jetstream: { store_dir: 'log', max_file_store: 100_000 } });
    const small = await openLog(server.url);
    await small.append(subject('a'), [Buffer.alloc(200_000)], 0);
    const refused = small.append(subject('b'), [Buffer.from('1'), Buffer.from('2')], 0);
    await expect(refused).rejects.toMatchObject({ reason: 'store_full' });
    expect(await small.end()).toBe(1);
  });
});

it('upgrades a stream that an older server created, and keeps its events and its other settings', async () => {
  const appendTwo = () => log.append(subject('a'), [Buffer.from('2'), Buffer.from('3')], 1);
  await log.manager.streams.delete(LOG_STREAM);
  await until(() => log.manager.streams.add({ name: LOG_STREAM, subjects: ['wakeline.log.>'], max_consumers: 77 }));
  await append('a', 0, '1');
  await expect(appendTwo()).rejects.toThrow('atomic publish is disabled');
  await log.create(1);
  expect(await appendTwo()).toBe(2);
  expect(await Promise.all([1, 2, 3].map(textAt))).toEqual(['1', '2', '3']);
  expect((await log.info()).config).toMatchObject({ allow_atomic: true, max_consumers: 77 });
});

describe('load', () => {
  async function readsFor(id) {
    const reads = jest.spyOn(log.manager.streams, 'getMessage').mockClear();
    return { entity: await loader.load(agent, id), reads: reads.mock.calls.length };
  }

  it('costs no more at 2,000 events than at 10, and remembers the last 64 commands', async () => {
    await write(log, 'short', ...lifeOf('short', 10));
    await write(log, 'long', ...lifeOf('long', 1995));
    await loader.load(agent, 'long');
    await write(log, 'long', ...lifeOf('long', 6).slice(1));
    const [short, long] = [await readsFor('short'), await readsFor('long')];
    expect(long.entity.state).toMatchObject({ revision: 2000, state: 'starting' });
    expect(long.entity.recent.filter((_, index) => index % 2)).toEqual(
      Array.from({ length: 64 }, (_, index) => 1947 + index),
    );
    expect(long.reads).toBeLessThanOrEqual(short.reads);
  });

  it('writes snapshots in a group, and replaces any that exist', async () => {
    const snapshots = new JetStreamSnapshotStore(log, 1, () => {});
    const all = ['g1', 'g2', 'g3', 'g4'].map((id) => [board, id, { state: { id } }]);
    await snapshots.write(board, 'g3', { state: 'old' });
    await snapshots.writeAll(all);
    expect(await Promise.all(all.map(([kind, id]) => snapshots.read(kind, id)))).toEqual(
      all.map(([, , entity]) => entity),
    );
  });

  it('answers unavailable, so that the caller tries again, when the consumer for a long history fails', async () => {
    await write(log, 'a', ...lifeOf('a', 600));
    const add = jest.spyOn(log.manager.consumers, 'add').mockRejectedValueOnce(new Error('timeout'));
    await expect(loader.load(agent, 'a')).rejects.toMatchObject({ code: 'unavailable', reason: 'log_away' });
    add.mockRestore();
    expect((await loader.load(agent, 'a')).head.revision).toBe(600);
    await until(async () => (await consumers()) === 0);
  });

  it('leaves no consumer after 1,000 loads', async () => {
    await write(log, 'a', ...lifeOf('a', 2));
    for (let count = 0; count < 1000; count++) await loader.load(agent, 'a');
    expect(await consumers()).toBe(0);
  });

  it.each([20, 40, 45])(
    'trusts neither cache nor snapshot of a log that was replaced by one of %i events',
    async (events) => {
      await write(log, 'a', ...lifeOf('old', 40));
      const cached = await loader.load(agent, 'a');
      await emptyLog(log);
      await write(log, 'a', ...lifeOf('new', events));
      expect((await loader.load(agent, 'a', cached)).state).toMatchObject({ name: 'new', revision: events });
    },
  );

  it('loads the right state if the snapshot is damaged, deleted, or of another fold version', async () => {
    await write(log, 'a', ...lifeOf('a', 40));
    const { state } = await loader.load(agent, 'a');
    const bucket = await new Kvm(log.js).open(SNAPSHOT_BUCKET);
    const key = `agent.a.v${agent.foldVersion}`;
    await bucket.put(key, (await bucket.get(key)).string().replace('"starting"', '"running"'));
    expect((await loader.load(agent, 'a')).state).toEqual(state);
    const newer = { ...agent, foldVersion: agent.foldVersion + 1, fold: (count = 0) => count + 1 };
    expect((await loader.load(newer, 'a')).state).toBe(40);
    await bucket.destroy();
    expect((await loader.load(agent, 'a')).state).toEqual(state);
  });

  it.each([
    ['no JSON', () => append('a', 1, 'junk'), 'quarantined'],
    ['a copy of the event before', async () => append('a', 1, await textAt(1)), 'quarantined'],
    ['a known type with bad data', () => write(log, 'a', ['transitioned', { to: 'flying' }]), 'quarantined'],
    ['a second registration', () => write(log, 'a', ['registered', profile('b')]), 'quarantined'],
    ['an unknown type', () => write(log, 'a', ['teleported', {}]), 'newer_event'],
  ])('names the position of a message that is %s', async (_, spoil, reason) => {
    await write(log, 'a', ['registered', profile('a')]);
    const cached = await loader.load(agent, 'a');
    await spoil();
    const error = { code: 'unavailable', reason, message: expect.stringContaining('position 2') };
    await expect(loader.load(agent, 'a')).rejects.toMatchObject(error);
    await expect(loader.load(agent, 'a', cached)).rejects.toMatchObject(error);
  });
});

describe('follow', () => {
  it('yields stored entries and then new entries with no gap, and leaves no consumer', async () => {
    await write(log, 'a', ...lifeOf('a', 1200));
    const stop = new AbortController();
    const positions = [];
    const done = (async () => {
      for await (const batch of log.follow(subject('a'), 5, stop.signal))
        positions.push(...batch.map((entry) => entry.position));
    })();
    await write(log, 'a', ...lifeOf('a', 301).slice(1));
    await until(() => positions.at(-1) === 1500);
    stop.abort();
    await done;
    expect(positions).toEqual(Array.from({ length: 1495 }, (_, index) => index + 6));
    await until(async () => (await consumers()) === 0, 10_000);
  });
});

it('shares a read among callers in the same tick, but never a read that has already begun', async () => {
  const reads = jest.spyOn(log.manager.streams, 'getMessage');
  await append('a', 0);
  const early = Promise.all([log.end(), log.end(), log.end()]);
  await new Promise(setImmediate);
  expect([await Promise.all([early, log.end()]), reads.mock.calls.length]).toEqual([[[1, 1, 1], 1], 2]);
});

it('has few reads open at once, since NATS drops a connection that has too much data waiting', async () => {
  const ids = Array.from({ length: 200 }, (_, index) => `a${index}`);
  await Promise.all(ids.map((id) => append(id, 0)));
  const { streams } = log.manager;
  const getMessage = streams.getMessage.bind(streams);
  let open = 0;
  let mostOpen = 0;
  jest.spyOn(streams, 'getMessage').mockImplementation((...args) => {
    mostOpen = Math.max(mostOpen, ++open);
    return getMessage(...args).finally(() => open--);
  });
  const entries = await Promise.all(ids.flatMap((id, index) => [log.last(subject(id)), log.at(index + 1)]));
  expect(entries.filter(Boolean)).toHaveLength(400);
  expect(mostOpen).toBe(32);
});

it('does not pull far ahead of a reader that has stopped', async () => {
  await Promise.all(Array.from({ length: 8000 }, (_, index) => append(`a${index}`, 0)));
  const reader = log.follow(subject('*'), 0, new AbortController().signal);
  await reader.next();
  for (let trips = 0; trips < 200; trips++) await log.last();
  const [{ delivered }] = await log.manager.consumers.list(LOG_STREAM).next();
  expect(delivered.stream_seq).toBeLessThanOrEqual(3000);
  await reader.return(undefined);
});
