import { RestartTracker } from './restart-tracker.js';

const createTracker = (restart) => new RestartTracker({ restart, maxRestarts: 4, backoffMs: 5000 });

it.each([
  ['never', { afterSuccess: 'finished', afterFailure: 'finished' }],
  ['on-failure', { afterSuccess: 'finished', afterFailure: 5000 }],
  ['always', { afterSuccess: 5000, afterFailure: 5000 }],
])('restarts as the policy %s says', (policy, expected) => {
  expect({
    afterSuccess: createTracker(policy).recordExit({ hasSucceeded: true, ranMs: 0 }),
    afterFailure: createTracker(policy).recordExit({ hasSucceeded: false, ranMs: 0 }),
  }).toEqual(expected);
});

it('doubles the wait up to 30 s, and gives up on a crash loop', () => {
  const tracker = createTracker('on-failure');
  const decisions = [1, 2, 3, 4, 5].map(() => tracker.recordExit({ hasSucceeded: false, ranMs: 100 }));
  expect(decisions).toEqual([5000, 10_000, 20_000, 30_000, 'crash_loop']);
});

it('starts counting again after the program has run for a minute', () => {
  const tracker = createTracker('on-failure');
  const decisions = [0, 0, 0, 0, 60_000].map((ranMs) => tracker.recordExit({ hasSucceeded: false, ranMs }));
  expect(decisions.at(-1)).toBe(5000);
});
