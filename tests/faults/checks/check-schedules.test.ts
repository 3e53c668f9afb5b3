import { checkSchedules, scheduledRunsOf, summarizeSchedules } from './check-schedules.js';

const at = (seconds) => new Date(seconds * 1000).toISOString();
// These build the entries of a history. An entry is the part of an event that the checks read.
const onSchedule = (name, seconds, data) => ({ name, seconds, source: '/schedules/s', data });
const firing = (name, seconds, more) => onSchedule(name, seconds, { time: at(seconds), ...more });
const start = (run, cause, seconds) => ({
  name: 'initialized',
  source: `/runs/${run}`,
  cause,
  data: { schedule: 's', scheduledAt: at(seconds) },
});
const end = (run, outcome = 'succeeded') => ({ name: 'terminated', source: `/runs/${run}`, data: { outcome } });

/** A valid history of a schedule that is due every ten seconds. Each entry's label is its event's id. */
const VALID = {
  set: onSchedule('set', 0, { timing: { since: at(0), everyMs: 10_000 } }),
  fired: firing('fired', 10),
  startA: start('a', 'fired', 10),
  skipped: firing('skipped', 20, { count: 1 }),
  triggered: firing('triggered', 25, { overlap: 'cancel' }),
  endA: end('a', 'cancelled'),
  startB: start('b', 'triggered', 25),
  endB: end('b'),
  missed: onSchedule('missed', 45, { time: at(30), count: 2 }),
  firedAgain: firing('fired', 50),
  startC: start('c', 'firedAgain', 50),
  endC: end('c'),
};
const TRIGGER = { position: 5, run: 'b' };

/** Builds the arguments of `checkSchedules`. `edits` replaces or adds entries, and removes those that it makes null. */
function historyOf(edits, observed) {
  const log = Object.entries({ ...VALID, ...edits }).flatMap(([id, entry], index) => {
    if (!entry) return [];
    const { name, seconds = 0, source, cause, data } = entry;
    const type = `wakeline.${source.startsWith('/runs/') ? 'run' : 'schedule'}.${name}.v1`;
    return [{ position: index + 1, event: { id, source, type, time: at(seconds), causationid: cause, data } }];
  });
  return [[{ id: 's', overlap: 'cancel', triggers: [TRIGGER], activeUntilMs: 55_000, ...observed }], log];
}

const brokenRules = (edits, observed) => [
  ...new Set(checkSchedules(...historyOf(edits, observed)).map(({ rule }) => rule)),
];
const LATE_END = { endA: null, lateEndA: end('a') };
const NEVER_FIRED = {
  fired: firing('missed', 10),
  firedAgain: firing('missed', 50),
  startA: null,
  startC: null,
};

it.each([
  ['times that are fired, skipped and missed', {}, {}],
  ['runs that overlap under the policy allow', LATE_END, { overlap: 'allow' }],
])('accepts %s', (_, edits, observed) => {
  expect(brokenRules(edits, observed)).toEqual([]);
});

it.each(
  [
    ['a schedule that is not in the log', ['lost'], { set: null }],
    ['a time that is left out', ['time not counted once'], { skipped: null }],
    ['a time that is both fired and missed', ['time not counted once'], { added: firing('missed', 50) }],
    ['a time that is off the grid', ['time not counted once'], { skipped: firing('skipped', 21) }],
    ['a count that is too low', ['time not counted once'], { missed: firing('missed', 30, { count: 1 }) }],
    ['a schedule that stops firing', ['time not counted once'], {}, { activeUntilMs: 60_000 }],
    ['a firing before its time', ['time counted early'], { fired: { ...VALID.fired, seconds: 9 } }],
    ['a miss of a time to come', ['time counted early'], { missed: { ...VALID.missed, seconds: 39 } }],
    ['a firing with no run', ['not one run'], { startC: null }],
    ['a firing with two runs', ['not one run'], { added: start('d', 'firedAgain', 50) }],
    ['a run with no firing', ['run without firing'], { added: start('d', 'skipped', 20) }],
    ['a run for another time', ['not one run', 'run without firing'], { startC: start('c', 'firedAgain', 40) }],
    ['a trigger that is not in the log', ['lost'], { triggered: null, startB: null }],
    ['a trigger with no run', ['not one run', 'lost'], { startB: null }],
    ['a trigger whose reply names another run', ['lost'], {}, { triggers: [{ ...TRIGGER, run: 'a' }] }],
    ...['skip', 'queue', 'cancel'].map((overlap) => [
      `an overlap under ${overlap}`,
      ['runs overlap'],
      LATE_END,
      { overlap },
    ]),
    ['a run after a run that never ends', ['runs overlap'], { endB: null }],
    ['that nothing fired', ['no answer'], NEVER_FIRED],
  ].map(([what, expectedRules, edits, observed = {}]) => [what, expectedRules, edits, observed]),
)('finds %s', (_, expectedRules, edits, observed) => {
  expect(brokenRules(edits, observed)).toEqual(expectedRules);
});

it.each([
  ['a run that the next firing cancels', ['a'], {}, {}],
  ['no run that ends before the cancel arrives', [], { endA: end('a') }, {}],
  ['no run whose next firing does not cancel', ['a'], { endB: end('b', 'cancelled'), endC: end('c', 'cancelled') }, {}],
  ['no run under another policy', [], {}, { overlap: 'queue' }],
])('lets the run checks expect a cancel of %s', (_, expectedIds, edits, observed) => {
  const runs = scheduledRunsOf(...historyOf(edits, observed));
  expect(runs.map(({ id }) => id)).toEqual(['a', 'b', 'c']);
  expect(runs.filter(({ cancelled }) => cancelled).map(({ id }) => id)).toEqual(expectedIds);
});

it('summarizes the schedules for the report', () => {
  const [, log] = historyOf();
  expect(summarizeSchedules(log)).toBe(
    'Schedules: 2 times fired, 1 skipped, 2 missed, 1 triggers; 0 firings were queued, and 1 were to cancel a run',
  );
});
