import { LivenessClock } from './liveness-clock.js';

function pulses(clock, fromMs, toMs) {
  for (let ms = fromMs; ms <= toMs; ms += 250) clock.pulse(ms);
  return clock;
}

it('counts silence while pulses come', () => {
  const clock = pulses(new LivenessClock(), 0, 1000);
  const heard = clock.nowMs;
  expect(pulses(clock, 1250, 11_000).listenedMs(11_000, heard)).toBe(10_000);
});

it('counts nothing before the first pulse, or during an outage', () => {
  expect(new LivenessClock().listenedMs(60_000)).toBe(0);
  expect(pulses(new LivenessClock(), 0, 20_000).listenedMs(23_000)).toBe(0);
});

it('gives everyone a whole TTL again after an outage', () => {
  const clock = pulses(pulses(new LivenessClock(), 0, 9000), 69_000, 70_000);
  expect(clock.listenedMs(70_000, 0)).toBe(1000);
});

it('goes on counting through short stalls, but not their length', () => {
  const clock = new LivenessClock();
  for (let ms = 0; ms <= 15_000; ms += 1500) clock.pulse(ms);
  expect(clock.listenedMs(15_000)).toBe(5000);
});

it('gives everyone a whole TTL again when one replica of several goes missing, and only once', () => {
  const clock = new LivenessClock();
  for (let ms = 0; ms <= 20_000; ms += 250) {
    clock.pulse(ms, 'stays');
    if (ms <= 5000) clock.pulse(ms, 'goes');
  }
  expect(clock.listenedMs(20_000)).toBe(12_750);
});
