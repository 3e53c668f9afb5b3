import { checkRuns, summarizeRuns } from './check-runs.js';

// These build the entries of a history. An entry is `[event name, event data, source if not the run]`.
const attempted = (step, attempt, output, more) => [
  'attempted',
  { step, attempt, status: 'succeeded', next: 'continue', output, ...more },
];
const claimed = (pid) => ['claimed', { worker: `host:${pid}:x` }];
const cutShort = { step: 'first', attempt: 1 };
const expired = () => ['requeued', { trigger: 'lease_expired', cutShort }];
const provenance = { run: 'r' };
const RESULT = 'last.14(flaky.13(re: first.11(w)))';

/**
 * A valid history, as labelled entries: a run that was approved, with one takeover in its first step and another in its
 * prompt. An entry is an event, or else a program's execution (`ran`) or a model call (`model`). Each entry comes a
 * second after the one before.
 */
function validEntries() {
  const entries = {
    initialized: ['initialized'],
    claim1: claimed(1),
    loaded: ['loaded'],
    planning: ['planning'],
    planned: ['planned'],
    executing: ['executing'],
    ranLost: ['ran', { step: 'first', worker: '1', pid: '10' }],
    expired1: expired(),
    claim2: claimed(2),
    ranFirst: ['ran', { step: 'first', worker: '2', pid: '11' }],
    first: attempted('first', 1, 'first.11(w)'),
    modelLost: ['model', { asked: 'first.11(w)', reply: 'never heard' }],
    expired2: expired(),
    claim3: claimed(3),
    model: ['model', { asked: 'first.11(w)', reply: 're: first.11(w)' }],
    called: ['called', { response: 're: first.11(w)' }],
    ask: attempted('ask', 1, 're: first.11(w)'),
    ranFailing: ['ran', { step: 'flaky', worker: '3', pid: '12' }],
    failing: attempted('flaky', 1, undefined, { status: 'failed', next: 'retry', error: { reason: 'skill_failed' } }),
    ranFlaky: ['ran', { step: 'flaky', attempt: 2, worker: '3', pid: '13' }],
    flaky: attempted('flaky', 2, 'flaky.13(re: first.11(w))'),
    asked: ['asked'],
    approved: ['approved'],
    claim4: claimed(4),
    ranLast: ['ran', { step: 'last', worker: '4', pid: '14' }],
    last: attempted('last', 1, RESULT),
    reflecting: ['reflecting'],
    reflected: ['reflected', { goalMet: true }],
    result: ['remembered', { key: 'result', text: RESULT, provenance }, '/memories/m1'],
    used: ['used', { outcome: 'succeeded', provenance }, '/blueprints/gated'],
    persisted: ['persisted', { memories: ['m1', 'm2'] }],
    terminated: ['terminated', { outcome: 'succeeded' }],
    forgotten: ['forgotten', {}, '/memories/m2'],
    erased: ['erased', {}, '/memories/m2'],
  };
  return Object.entries(entries);
}

/** Builds the arguments of `checkRuns`. `observed` overrides what the run's client saw. */
function historyOf(entries, observed) {
  const log = [];
  const executions = [];
  const calls = [];
  let lease;
  for (const [index, [, [name, data = {}, source = '/runs/r']]] of entries.entries()) {
    const position = index + 1;
    const beganMs = position * 1000;
    const id = `e${position}`;
    const time = new Date(beganMs).toISOString();
    const event = { id, source, type: `wakeline.x.${name}.v1`, time, causationid: data.cause ?? lease };
    if (name === 'ran') executions.push({ run: 'r', attempt: 1, key: `e1:${data.step}`, beganMs, ...data });
    else if (name === 'model') calls.push({ beganMs, ...data });
    else log.push({ position, event: { ...event, data: { startedAt: time, ...data } } });
    if (name === 'claimed') lease = id;
  }
  const run = { id: 'r', blueprint: 'gated', word: 'w', position: 1, answer: 'approved', forgotten: ['m2'] };
  return [[{ ...run, cancelled: false, ...observed }], log, executions, calls];
}

const indexOf = (entries, label) => entries.findIndex(([own]) => own === label);

// Each of these returns a function that edits a list of entries.
const without = (label) => (entries) => entries.toSpliced(indexOf(entries, label), 1);
const insertAfter =
  (label, ...added) =>
  (entries) =>
    entries.toSpliced(indexOf(entries, label) + 1, 0, ...added.map((entry) => ['added', entry]));
const twice = (label) => (entries) => insertAfter(label, entries[indexOf(entries, label)][1])(entries);
const moved = (label, to) => (entries) => insertAfter(to, entries[indexOf(entries, label)][1])(without(label)(entries));
const changed = (label, data, source) => (entries) => {
  const [name, before, from] = entries[indexOf(entries, label)][1];
  return entries.with(indexOf(entries, label), [label, [name, { ...before, ...data }, source ?? from]]);
};
const endedAt =
  (label, ...added) =>
  (entries) =>
    insertAfter(label, ...added)(entries.slice(0, indexOf(entries, label) + 1));
const brokenRules = (edit, observed) => [
  ...new Set(checkRuns(...historyOf(edit(validEntries()), observed)).map(({ rule }) => rule)),
];

const unchanged = (entries) => entries;
const UNFINISHED = { answer: undefined, forgotten: [] };
const CANCELLED = { ...UNFINISHED, cancelled: true };
const cancel = ['terminated', { outcome: 'cancelled', cutShort }];
const failsWith = (reason) => [
  ['reflecting'],
  ['reflected', { goalMet: false }],
  ['remembered', { key: 'outcome', provenance }, '/memories/m3'],
  ['used', { outcome: 'failed', provenance }, '/blueprints/gated'],
  ['persisted', { memories: ['m3'] }],
  ['terminated', { outcome: 'failed', error: { reason } }],
];
const givesUpAfter = (lost) =>
  endedAt(
    'ranLost',
    ...Array.from({ length: lost }, () => [expired(), claimed(2), ['began']]).flat(),
    attempted('first', 1, undefined, { status: 'failed', next: 'fail', error: { reason: 'workers_lost' } }),
    ...failsWith('workers_lost'),
  );

it.each([
  ['a run with takeovers', unchanged, {}],
  ['a run that is cancelled in a step', endedAt('ranFirst', cancel), CANCELLED],
  ['a run that is cancelled once it is counted', endedAt('used', cancel), { cancelled: true, forgotten: [] }],
  [
    'a run that is rejected',
    endedAt('asked', ['rejected'], claimed(4), ...failsWith('rejected')),
    { ...UNFINISHED, answer: 'rejected' },
  ],
  ['a run that lost three workers in a row', givesUpAfter(3), UNFINISHED],
])('accepts %s', (_, edit, observed) => {
  expect(brokenRules(edit, observed)).toEqual([]);
});

const remembered = (key) => ['remembered', { key, text: RESULT, provenance }, '/memories/m3'];
const ran = (step, more) => ['ran', { step, worker: '2', pid: '99', ...more }];

it.each(
  [
    ['a start that is not where it was acknowledged', ['lost'], unchanged, { position: 2 }],
    ['a run that is left waiting', ['run not ended'], endedAt('asked'), UNFINISHED],
    ['a run that is left leased', ['run not ended', 'stuck lease'], without('terminated')],
    ['a phase that is skipped', ['illegal phase'], without('loaded')],
    ['a phase that comes twice', ['illegal phase'], twice('reflecting')],
    ['a plan outside its phase', ['illegal phase'], moved('planned', 'executing')],
    ['an event after the end', ['illegal phase'], insertAfter('terminated', cancel)],
    ['a step that closes twice', ['steps out of order'], twice('first')],
    ['a step that never closes', ['steps out of order', 'attempt not traced', 'memories differ'], without('last')],
    ['an output from another input', ['wrong output'], unchanged, { word: 'other' }],
    ['an output that no program gave', ['wrong output'], without('ranFlaky')],
    ['a success where the program failed', ['wrong output'], changed('failing', { status: 'succeeded' })],
    ['an answer that the model never gave', ['wrong output'], changed('model', { reply: 'other' })],
    ['an answer whose call is not recorded', ['wrong output'], without('called')],
    ['a step that begins after its report', ['finished step repeated'], moved('ranLost', 'first')],
    ['a model call after its answer', ['finished call repeated'], moved('modelLost', 'called')],
    ['a model call that is answered twice', ['finished call repeated'], twice('called')],
    ['more executions than leases', ['extra execution'], insertAfter('ranFirst', ran('first'))],
    ['an execution that was never due', ['extra execution'], insertAfter('ranFirst', ran('first', { attempt: 2 }))],
    ['an execution with no approval', ['extra execution'], endedAt('asked', ran('last'), cancel), CANCELLED],
    ['more model calls than leases', ['extra model call'], twice('modelLost')],
    ['a key that changes in a takeover', ['idempotency key'], changed('ranLost', { key: 'other' })],
    ['a key that two steps share', ['idempotency key'], changed('ranLast', { key: 'e1:first' })],
    ['a key that two runs share', ['idempotency key'], insertAfter('erased', ran('first', { run: 'other' }))],
    ['no key', ['idempotency key'], changed('ranLast', { key: '' })],
    ['a claim over another', ['two holders', 'attempt not traced'], without('expired1')],
    ['a lost attempt that the log does not show', ['attempt not traced'], changed('expired1', { cutShort: undefined })],
    ['a report with no lease', ['stale lease', 'extra execution'], moved('claim2', 'first')],
    ['a report under an earlier lease', ['stale lease'], changed('first', { cause: 'e2' })],
    ['a report of work from before its lease', ['stale lease'], changed('first', { startedAt: new Date(0).toJSON() })],
    ["a report of another worker's program", ['stale lease'], changed('ranFirst', { worker: '1' })],
    ['a run that is not counted', ['not counted once'], without('used')],
    ['a run that is counted twice', ['not counted once'], twice('used')],
    ['a run that is counted as failed', ['not counted once'], changed('used', { outcome: 'failed' })],
    ['a run that is counted elsewhere', ['not counted once'], changed('used', {}, '/blueprints/open')],
    ['a memory that is missing', ['memories differ'], without('result')],
    ['a memory that is stored twice', ['memories differ'], twice('result')],
    ['a memory that the run does not list', ['memories differ'], insertAfter('result', remembered('other'))],
    ['a memory of something else', ['memories differ'], changed('result', { text: 'other' })],
    ['a memory before any reflection', ['memories differ'], endedAt('first', remembered('other'), cancel), CANCELLED],
    ['a forgotten memory that is not erased', ['not erased'], without('erased')],
    ['an approval that nobody gave', ['wrong answer'], unchanged, { answer: undefined }],
    ['a cancel that had no effect', ['wrong outcome'], unchanged, { cancelled: true }],
    ['a cancel that nobody asked for', ['wrong outcome'], endedAt('ranFirst', cancel), UNFINISHED],
    ['a run that gives up after two lost workers', ['wrong outcome'], givesUpAfter(2), UNFINISHED],
  ].map(([what, expectedRules, edit, observed = {}]) => [what, expectedRules, edit, observed]),
)('finds %s', (_, expectedRules, edit, observed) => {
  expect(brokenRules(edit, observed)).toEqual(expectedRules);
});

it('summarizes the runs for the report', () => {
  expect(summarizeRuns(...historyOf(validEntries()))).toBe(
    '1 runs: 1 succeeded. 5 attempts at steps, 1 model calls, 1 approvals, 1 memories forgotten; ' +
      '2 taken from a worker or given back, and 1 programs run again',
  );
});
