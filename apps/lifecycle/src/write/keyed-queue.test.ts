import { KeyedQueue } from './keyed-queue.js';

it('keeps the order for one key past a failure, and holds up no other key', async () => {
  const queue = new KeyedQueue();
  const done = [];
  let fail;
  const first = queue.run('a', {}, () => new Promise((_, reject) => (fail = reject)));
  const second = queue.run('a', {}, async () => done.push('second'));
  await queue.run('b', {}, async () => done.push('other'));
  fail(new Error('refused'));
  await expect(first).rejects.toThrow('refused');
  await second;
  expect(done).toEqual(['other', 'second']);
});

it('bounds the queue, and takes work again once it has moved', async () => {
  const queue = new KeyedQueue();
  const line = Array.from({ length: 1024 }, () => queue.run('a', {}, async () => {}));
  await expect(queue.run('a', {}, async () => {})).rejects.toMatchObject({ code: 'rate_limited' });
  await Promise.all(line);
  expect(await queue.run('a', {}, async () => 'done')).toBe('done');
});
