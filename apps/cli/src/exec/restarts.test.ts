import { Restarts } from './restarts.js';

const policy = (restart) => new Restarts({ restart, maxRestarts: 4, backoffMs: 5000 });

it('follows its policy', () => {
  const answers = ['never', 'on-failure', 'always'].map((name) => [true, false].map((ok) => policy(name).after(ok, 0)));
  expect(answers).toEqual([
    ['finished', 'finished'],
    ['finished', 5000],
    [5000, 5000],
  ]);
});

it('backs off to a ceiling, and gives up on a crash loop', () => {
  const restarts = policy('on-failure');
  expect([1, 2, 3, 4, 5].map(() => restarts.after(false, 100))).toEqual([5000, 10_000, 20_000, 30_000, 'crash_loop']);
});

it('starts counting again after a steady run', () => {
  const restarts = policy('on-failure');
  expect([0, 0, 0, 0, 60_000].map((ranMs) => restarts.after(false, ranMs)).at(-1)).toBe(5000);
});
