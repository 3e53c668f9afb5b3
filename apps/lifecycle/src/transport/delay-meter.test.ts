import { formatSentHeader } from '@wakeline/domain';
import { DelayMeter } from './delay-meter.js';

const stamp = (steadyMs, wallMs = steadyMs + 1e12) => formatSentHeader('gateway', wallMs, steadyMs);

it("measures a delay from the sender's quickest trip, however far apart the clocks are", () => {
  const delays = new DelayMeter();
  expect([delays.of(stamp(9_000_000), 50), delays.of(stamp(9_000_100), 120)]).toEqual([0, 0]);
  expect(Math.round(delays.of(stamp(9_000_200), 12_220) / 100)).toBe(120);
});

it('takes neither drift nor a sleeping laptop for a delay', () => {
  const delays = new DelayMeter();
  for (let hour = 0; hour < 1000; hour++) expect(delays.of(stamp(hour * 3_600_000), hour * 3_601_000)).toBe(0);
  expect([delays.of(stamp(0, 0), 0), delays.of(stamp(10, 60_010), 60_010)]).toEqual([0, 0]);
});

it('knows of no delay without a stamp that it can read', () => {
  for (const text of [undefined, 'x', 'a b']) expect(new DelayMeter().of(text, 1e9)).toBe(0);
});
