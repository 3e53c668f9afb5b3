import { jest } from '@jest/globals';
import { emptyLog, openLog, startNats, until, writeAs } from '@testing';
import { followLog, logSubject, memoryStorage, LOG_STREAM } from '../index.js';

let log, stop, agentCount;
beforeEach(() => {
  stop = new AbortController();
  agentCount = 0;
});
afterEach(() => stop.abort());

const range = (after, through) => Array.from({ length: through - after }, (_, index) => after + index + 1);
const append = (kind, id, expected = 0, bytes = 1) => log.append(logSubject(kind, id), [Buffer.alloc(bytes)], expected);
const add = (count, bytes) => Promise.all(range(0, count).map(() => append('agent', `a${agentCount++}`, 0, bytes)));
const reach = (position, ...readers) => until(() => readers.every(({ positions }) => positions.at(-1) === position));

/** The positions that a reader has taken. It takes no more while `paused` is pending. */
function reader(after, options) {
  const state = { positions: [], batches: 0, paused: undefined };
  state.done = (async () => {
    for await (const batch of followLog(log, { after, signal: stop.signal, ...options })) {
      state.positions.push(...batch.map(({ position }) => position));
      state.batches++;
      await state.paused;
    }
  })();
  return state;
}

describe.each([{ isClient: false }, { isClient: true }])('on JetStream, with %j', (options) => {
  let jetStream;
  beforeAll(async () => (jetStream = await openLog(await startNats())));
  beforeEach(() => {
    log = jetStream;
    return emptyLog(log);
  });
  const consumers = async () => (await log.info()).state.consumer_count;

  it('gives each entry once to readers that start at different positions, with one consumer once they catch up', async () => {
    await add(3000);
    const starts = [0, 1500, 2990, 3000];
    const readers = starts.map((after) => reader(after, options));
    await add(500);
    await reach(3500, ...readers);
    expect(readers.map(({ positions }) => positions)).toEqual(starts.map((after) => range(after, 3500)));
    await until(async () => (await consumers()) === 1);
    stop.abort();
    await Promise.all(readers.map(({ done }) => done));
    await until(async () => (await consumers()) === 0);
  });

  it('does not wait for a reader that falls further behind than memory holds, and lets it catch up', async () => {
    const quick = reader(0, options);
    const slow = reader(0, options);
    let resume;
    slow.paused = new Promise((resolve) => (resume = resolve));
    await add(300, 50_000);
    await reach(300, quick);
    expect(slow.positions.length).toBeLessThan(300);
    resume();
    await reach(300, slow);
    expect(slow.positions).toEqual(range(0, 300));
  });

  it('throws to every reader when the consumer is lost, except to a reader that has onFailure', async () => {
    const failures = [];
    const waiting = reader(0, { ...options, onFailure: (failure) => failures.push(failure) });
    const readers = [reader(0, options), reader(0, options)];
    await until(async () => (await consumers()) === 1);
    await add(1);
    await reach(1, waiting, ...readers);
    const ends = Promise.allSettled(readers.map(({ done }) => done));
    for (const { name } of await log.manager.consumers.list(LOG_STREAM).next()) {
      await log.manager.consumers.delete(LOG_STREAM, name);
    }
    expect(await ends).toMatchObject(Array(2).fill({ reason: { reason: 'log_away' } }));
    await add(1);
    await reach(2, waiting);
    expect([waiting.positions, failures]).toMatchObject([[1, 2], [{ countInARow: 1 }]]);
  });
});

describe('in memory', () => {
  beforeEach(() => (log = memoryStorage().events));

  it.each([false, true])(
    'yields the stored and the new entries of one kind or one entity (client: %s)',
    async (isClient) => {
      const writeAll = async (after) => {
        await append('agent', 'a', after && after - 2);
        await append('agent', 'ab', after && after - 1);
        await append('run', 'a', after);
      };
      await writeAll(0);
      const kind = reader(0, { isClient, kind: 'agent' });
      const entity = reader(0, { isClient, kind: 'agent', id: 'a' });
      await Promise.all([reach(2, kind), reach(1, entity)]);
      await writeAll(3);
      await Promise.all([reach(5, kind), reach(4, entity)]);
      expect([kind.positions, entity.positions]).toEqual([
        [1, 2, 4, 5],
        [1, 4],
      ]);
    },
  );

  it('gives a view empty batches while the log is quiet, and a client none', async () => {
    const view = reader(0);
    const client = reader(0, { isClient: true });
    await until(() => view.batches > 0);
    expect([view.positions, client.batches]).toEqual([[], 0]);
  });

  it("reads nothing from the log for an idle client, however many of other entities' events pass", async () => {
    const all = reader(0);
    const idle = reader(0, { isClient: true, kind: 'run', id: 'idle' });
    await until(() => all.batches > 0);
    const reads = jest.spyOn(log, 'after');
    await add(300, 50_000);
    await reach(300, all);
    await reach(await append('run', 'idle'), idle);
    expect(reads.mock.calls.filter(([, filter]) => filter === logSubject('run', 'idle'))).toEqual([]);
  });

  it("reads an entity's old entry once for all the clients that want it", async () => {
    const first = await append('agent', 'a');
    const second = await append('agent', 'a', first);
    const after = jest.spyOn(log, 'after');
    const clients = range(0, 50).map(() => reader(0, { isClient: true, kind: 'agent', id: 'a' }));
    await reach(second, ...clients);
    expect(after.mock.calls.filter(([, filter]) => filter === logSubject('agent', 'a'))).toHaveLength(2);
  });

  it('does not give a later view an entry that was removed', async () => {
    const first = reader(0);
    await until(() => first.batches > 0);
    await add(3);
    await reach(3, first);
    await log.remove(2);
    const later = reader(0);
    await reach(3, later);
    expect(later.positions).toEqual([1, 3]);
  });

  it('does not give a later client the events that were erased', async () => {
    const first = reader(0);
    await until(() => first.batches > 0);
    await add(1);
    await reach(await writeAs('conversation', log, 'c', ['created', {}], ['deleted', {}]), first);
    await log.erase(2);
    const later = reader(0, { isClient: true });
    await reach(3, later);
    expect(later.positions).toEqual([1, 3]);
  });

  it('gives a reader that comes after a replacement of the log nothing from memory', async () => {
    const first = reader(0);
    await until(() => first.batches > 0);
    await add(2);
    await reach(2, first);
    await log.remove(1);
    log.emit('log-may-be-replaced');
    const later = reader(0, { isClient: true });
    await reach(2, later);
    expect(later.positions).toEqual([2]);
  });
});
