import { emptyLog, openLog, startNats, until } from '@testing';
import { agent, conversation, LIMITS } from '@wakeline/domain';
import { blobName, jetStreamStorage, logSubject, MAX_BATCH_MESSAGES, memoryStorage, PART_PREFIX } from './index.js';

let log;
beforeAll(async () => {
  log = await openLog(await startNats());
});

async function emptyJetStream() {
  for (const name of await log.manager.streams.names().next()) {
    if (name !== 'WAKELINE') await log.manager.streams.delete(name);
  }
  await emptyLog(log);
  return jetStreamStorage(log, 1, () => {});
}

const subject = (id) => logSubject('agent', id);
const text = (bytes) => bytes && Buffer.from(bytes).toString();
const positionsOf = (entries) => entries.map(({ position }) => position);
const range = (first, last) => Array.from({ length: last - first + 1 }, (_, index) => first + index);

async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

describe.each([
  ['JetStream', emptyJetStream],
  ['memory', memoryStorage],
])('storage on %s', (_, open) => {
  let events, snapshots, blobs, drafts;
  beforeEach(async () => {
    ({ events, snapshots, blobs, drafts } = await open());
  });

  const append = (id, expected, ...bodies) =>
    events.append(
      subject(id),
      bodies.map((body) => Buffer.from(body)),
      expected,
    );
  const textAt = async (position) => text((await events.at(position))?.body);
  const history = async (id) => (await collect(events.walk(subject(id), 0))).map(({ body }) => text(body));

  describe('append', () => {
    const ids = range(1, 600).map((number) => `a${number}`);

    it('stores several events at consecutive positions, and gives the first', async () => {
      expect([await append('a', 0, '1'), await append('b', 0, '2', '3', '4')]).toEqual([1, 2]);
      expect(await append('b', 4, '5', '6')).toBe(5);
      expect(await Promise.all(range(1, 6).map(textAt))).toEqual(['1', '2', '3', '4', '5', '6']);
    });

    it.each([
      ['none', 0],
      ['an earlier event of the same append', 1],
      ["another entity's event", 3],
      ['a position beyond the end', 9],
    ])('stores nothing if it expects %s', async (_, expected) => {
      await append('a', 0, '1', '2');
      await append('b', 0, '3');
      const results = [await append('a', expected, 'x'), await append('a', expected, 'x', 'y', 'z')];
      expect([...results, await events.end()]).toEqual(['conflict', 'conflict', 3]);
    });

    it('stores nothing for a new entity if it expects an event', async () => {
      await append('a', 0, '1');
      expect([await append('b', 1, 'x'), await append('b', 1, 'x', 'y')]).toEqual(['conflict', 'conflict']);
    });

    it.each([0, 1, 2])('stores none of three events if number %i is too large, and throws', async (large) => {
      const bodies = range(0, 2).map((index) => Buffer.alloc(index === large ? LIMITS.messageBytes + 1 : 1));
      const refused = expect(append('a', 0, ...bodies)).rejects.toMatchObject({ code: 'unavailable' });
      const beside = append('b', 0, '1', '2');
      await refused;
      expect([await beside, await events.end()]).toEqual([1, 2]);
    });

    it('accepts the maximum number of events, and throws for more or for none', async () => {
      const bodies = range(1, MAX_BATCH_MESSAGES).map(String);
      await expect(append('a', 0)).rejects.toThrow(RangeError);
      await expect(append('a', 0, ...bodies, 'one more')).rejects.toThrow(RangeError);
      const results = await Promise.all([append('b', 0, 'x'), append('c', 0, 'x'), append('a', 0, ...bodies)]);
      expect([...results, await events.end()]).toEqual([1, 2, 3, MAX_BATCH_MESSAGES + 2]);
    });

    it('gives each of many concurrent appends its own position', async () => {
      const positions = await Promise.all(ids.map((id) => append(id, 0, id)));
      expect(await Promise.all(positions.map(textAt))).toEqual(ids);
    });

    it('keeps the events of each of many concurrent appends together', async () => {
      const bodiesOf = (id, index) => range(0, index % 4).map((number) => `${id}/${number}`);
      const firsts = await Promise.all(ids.map((id, index) => append(id, 0, ...bodiesOf(id, index))));
      const stored = (await collect(events.readRange(0, await events.end()))).flat().map(({ body }) => text(body));
      expect(stored).toHaveLength(1500);
      expect(firsts.map((first, index) => stored.slice(first - 1, first + (index % 4)))).toEqual(ids.map(bodiesOf));
    });

    it('shows a reader all the events of an append, or none', async () => {
      const bodies = range(1, 200).map(String);
      const ends = new Set();
      let isWriting = true;
      const reading = (async () => {
        while (isWriting) ends.add(await events.end()).add((await events.last(subject('a')))?.position ?? 0);
      })();
      for (let expected = 0; expected < 4000; expected += 200) await append('a', expected, ...bodies);
      isWriting = false;
      await reading;
      expect([...ends].filter((end) => end % 200 !== 0)).toEqual([]);
    });

    it('refuses only the stale appends among many, and stores the others once', async () => {
      await append('a7', 0, 'x');
      await append('a300', 0, 'x');
      const results = await Promise.all(ids.map((id) => append(id, 0, id)));
      expect(ids.filter((_, index) => typeof results[index] !== 'number')).toEqual(['a7', 'a300']);
      expect([results[6], results[299], await events.end()]).toEqual(['conflict', 'conflict', 600]);
    });

    it('stores nothing of a stale append, and all of the append beside it', async () => {
      await append('a', 0, 'x');
      const results = await Promise.all([append('first', 0, 'x'), append('a', 0, '1', '2'), append('b', 0, '3', '4')]);
      expect([...results, await events.end()]).toEqual([2, 'conflict', 3, 4]);
    });

    it.each([1, 3])('lets one of twenty racing appends of %i events win, whole', async (count) => {
      const racers = ids.slice(0, 20).map((id) => range(1, count).map((number) => `${id}/${number}`));
      const [, ...results] = await Promise.all([
        append('first', 0, 'x'),
        ...racers.map((bodies) => append('a', 0, ...bodies)),
      ]);
      expect(results.toSorted()).toEqual([2, ...Array(19).fill('conflict')]);
      expect(await history('a')).toEqual(racers[results.indexOf(2)]);
    });
  });

  describe('reads', () => {
    it('finds nothing in an empty log', async () => {
      const found = [events.at(1), events.after(0), events.last(), events.last(subject('a'))];
      expect(await Promise.all(found)).toEqual([undefined, undefined, undefined, undefined]);
      expect([await events.end(), await events.idsOf('agent')]).toEqual([0, []]);
    });

    it.each([
      [undefined, [1, 2, 3, 4, 5]],
      ['wakeline.log.>', [1, 2, 3, 4, 5]],
      ['wakeline.log.agent.*', [1, 3, 4]],
      ['wakeline.log.*.a', [1, 2, 4, 5]],
      ['wakeline.log.agent.a', [1, 4]],
      ['wakeline.log.*', []],
      ['wakeline.log.agent.a.>', []],
    ])('reads the entries that match %s', async (filter, positions) => {
      const run = logSubject('run', 'a');
      await append('a', 0, '1');
      await events.append(run, [Buffer.from('2')], 0);
      await append('ab', 0, '3');
      await append('a', 1, '4');
      await events.append(run, [Buffer.from('5')], 2);
      expect(positionsOf(await collect(events.walk(filter, 0)))).toEqual(positions);
      expect((await events.after(1, filter))?.position).toBe(positions.find((position) => position > 1));
      expect((await events.last(filter))?.position).toBe(positions.at(-1));
    });

    it('lists the ids of one kind', async () => {
      await append('a', 0, '1', '2');
      await append('b', 0, '3');
      await events.append(logSubject('run', 'c'), [Buffer.from('4')], 0);
      expect((await events.idsOf('agent')).sort()).toEqual(['a', 'b']);
    });

    it('reads a range, even if its last entry has been erased', async () => {
      await append('a', 0, '1', '2', '3', '4', '5');
      const read = async (after, through) =>
        positionsOf((await collect(events.readRange(after, through, undefined, { maxWaitMs: 100 }))).flat());
      expect([await read(1, 3), await read(3, 3)]).toEqual([[2, 3], []]);
      await events.erase(5);
      expect(await read(2, 5)).toEqual([3, 4]);
    });
  });

  describe('follow', () => {
    it('yields stored entries and then new entries in order, and ends when its signal aborts', async () => {
      await append('a', 0, ...range(1, 900).map(String));
      await append('a', 900, ...range(901, 1200).map(String));
      const stop = new AbortController();
      const positions = [];
      const following = (async () => {
        for await (const batch of events.follow(subject('a'), 5, stop.signal)) positions.push(...positionsOf(batch));
      })();
      await until(() => positions.at(-1) === 1200);
      await append('b', 0, 'x');
      await append('a', 1200, 'y', 'z');
      await until(() => positions.at(-1) === 1203);
      stop.abort();
      await following;
      expect(positions).toEqual([...range(6, 1200), 1202, 1203]);
    });

    it('gives an empty batch when nothing comes, and keeps following', async () => {
      const batches = events.follow(subject('*'), 0, undefined, { maxWaitMs: 100 });
      expect((await batches.next()).value).toEqual([]);
      await append('a', 0, '1');
      const batch = await until(async () => (await batches.next()).value.at(0));
      await batches.return(undefined);
      expect(batch.position).toBe(1);
    });
  });

  describe.each(['erase', 'remove'])('%s', (takeOut) => {
    it('leaves a hole that reads skip, and may be repeated', async () => {
      await append('a', 0, '1', '2', '3');
      await events[takeOut](2);
      await events[takeOut](2);
      expect([await events.at(2), await history('a')]).toEqual([undefined, ['1', '3']]);
    });

    it("makes the entry before it the subject's last, and its position is not used again", async () => {
      await append('a', 0, '1', '2');
      await events[takeOut](2);
      expect([await events.end(), await append('a', 2, 'x'), await append('a', 1, 'x')]).toEqual([1, 'conflict', 3]);
    });

    it('leaves no trace of an entity whose only entry it deletes', async () => {
      await append('a', 0, '1');
      await events[takeOut](1);
      expect([await events.idsOf('agent'), await append('a', 0, 'x')]).toEqual([[], 2]);
    });
  });

  it("purges one subject's entries before a position, and may repeat that", async () => {
    await append('a', 0, '1', '2');
    await append('ab', 0, 'other');
    await append('a', 2, '3', '4');
    for (const before of [0, 1, 4, 4]) await events.purge(logSubject('agent', 'a'), before);
    expect([await history('a'), await history('ab'), await append('a', 5, '5')]).toEqual([['3', '4'], ['other'], 6]);
  });

  describe('snapshots', () => {
    // An agent can be erased, so its snapshot is readable only while its last event is in the log.
    beforeEach(() => append('a', 0, '1'));
    const entity = (state) => ({ state, head: { position: 1, revision: 1, hash: 'h' }, recent: [7, 1] });
    const refolded = { ...agent, foldVersion: agent.foldVersion + 1 };

    it('reads the last snapshot of the same entity and the same fold', async () => {
      await snapshots.write(agent, 'a', entity('old'));
      await snapshots.write(agent, 'a', entity('new'));
      const found = [snapshots.read(agent, 'a'), snapshots.read(agent, 'b'), snapshots.read(refolded, 'a')];
      expect(await Promise.all(found)).toEqual([entity('new'), undefined, undefined]);
    });

    it("drops one entity's snapshots of every fold", async () => {
      const keys = [
        [agent, 'a'],
        [refolded, 'a'],
        [agent, 'ab'],
      ];
      for (const [kind, id] of keys) await snapshots.write(kind, id, entity(id));
      await snapshots.drop(agent, 'a');
      const found = keys.map(([kind, id]) => snapshots.read(kind, id));
      expect(await Promise.all(found)).toEqual([undefined, undefined, entity('ab')]);
    });

    it('reads a snapshot that was written with the body of its last event', async () => {
      await snapshots.write(agent, 'a', entity('new'), Buffer.from('1'));
      expect(await snapshots.read(agent, 'a')).toEqual(entity('new'));
    });

    it('cannot read the snapshot of an erased entity', async () => {
      await snapshots.write(conversation, 'c', entity('secret'));
      expect(await snapshots.read(conversation, 'c')).toEqual(entity('secret'));
      await events.erase(1);
      expect(await snapshots.read(conversation, 'c')).toBeUndefined();
    });
  });

  describe('blobs', () => {
    it('reads back a long text, and throws if its blob is missing', async () => {
      const long = 'é'.repeat(400_000);
      const ref = await blobs.putText('run', 'a', long);
      expect(await blobs.getText('run', 'a', ref)).toBe(long);
      await expect(blobs.getText('run', 'b', ref)).rejects.toThrow('is missing');
    });

    it('keeps the first content of a name, and renews only a blob that it has', async () => {
      await blobs.put('run.a.1', Buffer.from('first'));
      await blobs.put('run.a.1', Buffer.from('second'));
      expect(text(await blobs.get('run.a.1'))).toBe('first');
      expect([await blobs.renew('run.a.1'), await blobs.renew('run.a.2')]).toEqual([5, undefined]);
    });

    it.each(['drop', 'erase'])('has no blob after %s, which may be repeated', async (takeOut) => {
      await blobs.put('run.a.1', Buffer.from('x'));
      await blobs[takeOut]('run.a.1');
      await blobs[takeOut]('run.a.1');
      expect([await blobs.get('run.a.1'), await blobs.renew('run.a.1')]).toEqual([undefined, undefined]);
    });

    it("erases an entity's blobs and parts, and no others", async () => {
      const names = [blobName('run', 'a', '1'), PART_PREFIX + blobName('run', 'a', '2'), blobName('run', 'ab', '1')];
      for (const name of names) await blobs.put(name, Buffer.from('x'));
      await blobs.eraseAllOf('run', 'a');
      expect((await Promise.all(names.map((name) => blobs.get(name)))).map(text)).toEqual([undefined, undefined, 'x']);
    });

    it("drops an entity's blobs, and no others", async () => {
      const names = ['run.a.1', 'run.a.2', 'run.b.1', 'run.ab.1', 'conversation.a.1'];
      for (const name of names) await blobs.put(name, Buffer.from('x'));
      await blobs.dropAllOf('run', 'a');
      const contents = await Promise.all(names.map((name) => blobs.get(name)));
      expect(contents.map(text)).toEqual([undefined, undefined, 'x', 'x', 'x']);
    });
  });

  describe('drafts', () => {
    const write = (lease, offset, text, after = 0) =>
      drafts.write('c', { lease, turn: 1, revision: 1, offset, text }, after);
    const read = async (lease) => (await drafts.read('c', lease)).text;

    it('joins the chunks of a lease, and refuses a chunk that does not follow the last', async () => {
      const first = await write('one', 0, 'ab');
      const second = await write('one', 2, 'cd', first);
      expect(await write('one', 2, 'xx', first)).toBe(0);
      expect([await read('one'), (await drafts.after('c', 'one', first)).sequence]).toEqual(['abcd', second]);
    });

    it('starts a lease over at offset 0, and leaves other leases alone', async () => {
      await write('one', 2, 'cd', await write('one', 0, 'ab'));
      await write('two', 0, 'other');
      await write('one', 0, 'new');
      expect([await read('one'), await read('two'), (await drafts.last('c')).lease]).toEqual(['new', 'other', 'one']);
    });

    it('purges one lease or all', async () => {
      await drafts.purge('c');
      await write('one', 0, 'a');
      await write('two', 0, 'b');
      await drafts.purge('c', 'one');
      expect([await read('one'), await read('two')]).toEqual(['', 'b']);
      await drafts.purge('c');
      expect(await drafts.last('c')).toBeUndefined();
    });
  });
});
