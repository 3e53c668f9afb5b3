import { GrowthMeter } from './growth-meter.js';

const HOUR_MS = 3_600_000;

function meterOf(...samples) {
  const meter = new GrowthMeter();
  for (const [hours, bytes] of samples) meter.add({ atMs: hours * HOUR_MS, bytes });
  return meter;
}

it('has no rate until its samples span ten minutes', () => {
  expect(meterOf().bytesPerDay).toBeNull();
  expect(meterOf([0, 0], [0.1, 500]).bytesPerDay).toBeNull();
});

it('scales the growth to a day', () => {
  expect(meterOf([0, 1000], [1, 900], [6, 1500]).bytesPerDay).toBe(2000);
});

it('forgets what is older than a day, so that an import of last week is no trend', () => {
  expect(meterOf([0, 0], [1, 9000], [13, 9000], [25, 8000]).bytesPerDay).toBe(-1000);
});
