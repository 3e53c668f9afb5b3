import { parsePositionOrTime, parseTime } from './times.js';

const now = new Date(2026, 2, 1, 12, 0, 0);
const local = (...parts) => new Date(...parts).toISOString();

it.each([
  ['10 minutes ago', local(2026, 2, 1, 11, 50)],
  [' An Hour  ago', local(2026, 2, 1, 11, 0)],
  ['90s ago', local(2026, 2, 1, 11, 58, 30)],
  ['1.5 hrs ago', local(2026, 2, 1, 10, 30)],
  ['a week ago', local(2026, 1, 22, 12, 0)],
  ['2026-01-31 9:30 UTC', '2026-01-31T09:30:00.000Z'],
  ['now', now.toISOString()],
  ['9:05', local(2026, 2, 1, 9, 5)],
  ['yesterday 23:59:59', local(2026, 1, 28, 23, 59, 59)],
  ['2026-01-31', local(2026, 0, 31)],
  ['2026-01-31 09:30', local(2026, 0, 31, 9, 30)],
  ['2026-01-31T09:30:00.250Z', '2026-01-31T09:30:00.250Z'],
  ['2026-01-31 09:30 +0530', '2026-01-31T04:00:00.000Z'],
])('parses the time %j', (text, time) => expect(parseTime(text, now)).toBe(time));

it.each([
  '',
  '01/02/2026',
  '2026-02-30',
  '2026-13-01',
  '25:00',
  '9:60',
  '9:00 +99:00',
  '2 months ago',
  'soon',
  '9999999 weeks ago',
])('refuses %j as a time', (text) => {
  expect(() => parseTime(text, now)).toThrow('A time looks like');
});

it('parses a bare number as a position', () => expect(parsePositionOrTime('2026')).toBe(2026));
