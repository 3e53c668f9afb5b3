import { Admission } from './admission.js';

it('queues a burst deeply, keeps the queue short once it overflows, and relaxes when the refusals stop', () => {
  let refusals = 0;
  const admission = new Admission('gateway', () => refusals++);
  const refuses = (inFlight, nowMs, heartbeat = false) =>
    Object.assign(admission, { inFlight }).refuses(heartbeat, nowMs);
  expect([refuses(4095, 0), refuses(4096, 10)]).toEqual([false, true]);
  expect([refuses(256, 1000), refuses(255, 1000), refuses(256, 2900)]).toEqual([true, false, true]);
  expect([refuses(4096, 3000, true), refuses(4000, 5000), refusals]).toEqual([false, false, 3]);
  expect(refuses(8192, 5000, true)).toBe(true);
});
