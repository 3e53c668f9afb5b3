import { emptyLog, openLog, startNats, until } from '@testing';
import { followShared, logSubject, STREAM } from '../index.js';

let log, stop, made;
beforeAll(async () => (log = await openLog(await startNats())));
beforeEach(() => ((stop = new AbortController()), (made = 0), emptyLog(log)));
afterEach(() => stop.abort());

const consumers = async () => (await log.manager.streams.info(STREAM)).state.consumer_count;
const range = (after, through) => Array.from({ length: through - after }, (_, index) => after + index + 1);
const add = (count) =>
  Promise.all(range(0, count).map(() => log.append(logSubject('agent', `a${made++}`), [Buffer.from('x')], 0)));

/** The positions that a reader has taken. It takes no more while `held` is pending. */
function reader(after) {
  const state = { positions: [], held: undefined };
  state.done = (async () => {
    for await (const batch of followShared(log, after, stop.signal, 200)) {
      state.positions.push(...batch.map(({ position }) => position));
      await state.held;
    }
  })();
  return state;
}
const reach = (position, ...readers) => until(() => readers.every(({ positions }) => positions.at(-1) === position));

it('gives readers from different places each entry once, comes down to one consumer, and leaves none', async () => {
  await add(3000);
  const places = [0, 1500, 2990, 3000];
  const readers = places.map(reader);
  await add(500);
  await reach(3500, ...readers);
  expect(readers.map(({ positions }) => positions)).toEqual(places.map((after) => range(after, 3500)));
  await until(async () => (await consumers()) === 1);
  stop.abort();
  await Promise.all(readers.map(({ done }) => done));
  await until(async () => (await consumers()) === 0);
});

it('goes on without a reader that stands still, which then catches up with no gap', async () => {
  const [quick, slow] = [reader(0), reader(0)];
  let release;
  slow.held = new Promise((resolve) => (release = resolve));
  await add(8000);
  await reach(8000, quick);
  expect(slow.positions.length).toBeLessThan(8000);
  release();
  await reach(8000, slow);
  expect(slow.positions).toEqual(range(0, 8000));
});

it('fails every reader of a consumer that is lost', async () => {
  const readers = [reader(0), reader(0)];
  await add(1);
  await reach(1, ...readers);
  const ends = Promise.allSettled(readers.map(({ done }) => done));
  for (const { name } of await log.manager.consumers.list(STREAM).next())
    await log.manager.consumers.delete(STREAM, name);
  expect(await ends).toMatchObject(Array(2).fill({ reason: { reason: 'log_away' } }));
});
