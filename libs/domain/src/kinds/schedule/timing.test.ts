import { validate } from '../../core/index.js';
import { SetScheduleInput } from './inputs.js';
import { timesAfter } from './timing.js';

function firstTimes(count, timing, after) {
  const times = timesAfter(timing, Date.parse(after));
  return Array.from({ length: count }, () => times.next().value?.replace(':00.000Z', ''));
}

describe('on the days when the clocks change', () => {
  const berlin = (cron) => ({ cron, timezone: 'Europe/Berlin' });

  it('fires a daily time that does not exist once, when the gap ends', () => {
    expect(firstTimes(3, berlin('30 2 * * *'), '2027-03-27T00:00:00Z')).toEqual([
      '2027-03-27T01:30',
      '2027-03-28T01:00',
      '2027-03-29T00:30',
    ]);
  });

  it('fires a daily time that comes twice once, from whichever moment it is asked', () => {
    const daily = berlin('30 2 * * *');
    expect(firstTimes(2, daily, '2027-10-31T00:00:00Z')).toEqual(['2027-10-31T00:30', '2027-11-01T01:30']);
    expect(firstTimes(1, daily, '2027-10-31T01:10:00Z')).toEqual(['2027-11-01T01:30']);
  });

  it('treats each time of a list as a daily time', () => {
    const twiceDaily = berlin('30 2,14 * * *');
    expect(firstTimes(2, twiceDaily, '2027-03-28T00:00:00Z')).toEqual(['2027-03-28T01:00', '2027-03-28T12:30']);
    expect(firstTimes(2, twiceDaily, '2027-10-31T00:00:00Z')).toEqual(['2027-10-31T00:30', '2027-10-31T13:30']);
  });

  it('fires an hourly time in every real hour', () => {
    expect(firstTimes(3, berlin('0 * * * *'), '2027-10-30T23:30:00Z')).toEqual([
      '2027-10-31T00:00',
      '2027-10-31T01:00',
      '2027-10-31T02:00',
    ]);
  });

  it.each([
    ['America/New_York', '30 1 * * *'],
    ['America/New_York', '0 2 * * *'],
    ['America/Santiago', '0 0 * * *'],
    ['Australia/Lord_Howe', '15 2 * * *'],
  ])('fires once on each day of a year in %s, at %s', (timezone, cron) => {
    const dayOf = new Intl.DateTimeFormat('en', { timeZone: timezone });
    const times = firstTimes(365, { cron, timezone }, '2027-01-01T00:00:00Z').map((time) => new Date(`${time}Z`));
    expect(new Set(times.map((time) => dayOf.format(time))).size).toBe(365);
    expect(times.at(-1) - times[0]).toBe(364 * 86_400_000);
  });
});

it('counts an interval from when it was set', () => {
  const timing = { everyMs: 3_600_000, since: '2027-01-01T00:10:00.000Z' };
  expect(firstTimes(2, timing, '2026-01-01T00:00:00Z')).toEqual(['2027-01-01T01:10', '2027-01-01T02:10']);
  expect(firstTimes(1, timing, '2027-01-05T01:10:00Z')).toEqual(['2027-01-05T02:10']);
});

it.each([
  { everyMs: 86_400_000, since: '2027-01-01T00:00:00.000Z' },
  { cron: '0 0 * * *', timezone: 'UTC' },
])('ends its times with the year 9999, for %j', (timing) => {
  expect(firstTimes(1, timing, '9999-12-31T12:00:00Z')).toEqual([undefined]);
});

it.each([
  [{}, 'cron or every is required'],
  [{ cron: '@daily', every: '1h' }, "every can't be given together with cron"],
  [{ every: '1h', timezone: 'UTC' }, 'timezone is only for cron'],
  [{ cron: '0 2 * *' }, 'cron must have the five fields'],
  [{ cron: '0 0 2 * * * 2030' }, 'cron must have the five fields'],
  [{ cron: '2030-01-01T00:00:00' }, 'cron must have the five fields'],
  [{ cron: '' }, 'cron must have the five fields'],
  [{ cron: '0 25 * * *' }, 'cron is not valid: Invalid value for hour: 25'],
  [{ cron: '@reboot' }, 'cron is not valid'],
  [{ cron: '0 0 30 2 *' }, 'cron names a day that never comes'],
  [{ cron: '@daily', timezone: 'Mars/Olympus' }, 'timezone must be a time zone'],
  [{ cron: '@daily', timezone: '' }, 'timezone must be a time zone'],
  [{ every: 999 }, 'every must be at least 1s'],
  [{ every: '53w' }, 'every must be at most 366d'],
  [{ every: 'often' }, 'every must be milliseconds, or a length of time'],
  [{ every: 1500.5 }, 'every must be milliseconds, or a length of time'],
  [{ every: '1h', catchUp: -1 }, 'catchUp must be at least 0s'],
  [{ every: '1h', start: { blueprint: 'b', from: 'r' } }, 'start has the unknown field "from"'],
])('refuses %j', (input, message) => {
  expect(() => validate(SetScheduleInput, { start: { blueprint: 'b' }, ...input })).toThrow(message);
});
