import { CacheValidator } from './cache-validator.js';

let end, reads, validator;
const entity = {};
const holds = async () => (await validator.currentEntities()).has(entity);
beforeEach(async () => {
  [end, reads] = [5, 0];
  validator = new CacheValidator({
    end: () => (reads++, end ? Promise.resolve(end) : Promise.reject(new Error('Away'))),
  });
  (await validator.currentEntities()).add(entity);
});

it('confirms many with one read, through appends of its own', async () => {
  for (const position of [6, 7]) validator.appended((end = position));
  expect([await Promise.all([holds(), holds(), holds()]), reads]).toEqual([[true, true, true], 2]);
});

it.each([
  ["another's event", () => (end = 6)],
  ["another's event before its own", () => validator.appended((end = 7))],
  ['the loss of the last event', () => (end = 4)],
])('forgets them after %s', async (_, change) => {
  change();
  expect(await holds()).toBe(false);
});

it('answers nobody from a read that began before they asked, or that failed', async () => {
  const first = holds();
  await Promise.resolve();
  end = 0;
  const second = holds();
  expect(await first).toBe(true);
  await expect(second).rejects.toThrow('Away');
  end = 5;
  expect(await holds()).toBe(true);
});
