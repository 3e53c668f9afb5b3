import { Turns } from './turns.js';

it('keeps the order for one key past a failure, and holds up no other key', async () => {
  const turns = new Turns();
  const done = [];
  let fail;
  const first = turns.take('a', {}, () => new Promise((_, reject) => (fail = reject)));
  const second = turns.take('a', {}, async () => done.push('second'));
  await turns.take('b', {}, async () => done.push('other'));
  fail(new Error('refused'));
  await expect(first).rejects.toThrow('refused');
  await second;
  expect(done).toEqual(['other', 'second']);
});

it('bounds the line, and takes work again once it has moved', async () => {
  const turns = new Turns();
  const line = Array.from({ length: 1024 }, () => turns.take('a', {}, async () => {}));
  await expect(turns.take('a', {}, async () => {})).rejects.toMatchObject({ code: 'rate_limited' });
  await Promise.all(line);
  expect(await turns.take('a', {}, async () => 'done')).toBe('done');
});
