import { checkWorkflows, summarizeWorkflows } from './check-workflows.js';

// These build the entries of a history. An entry is `[name, data, run]`, and its run is the parent `p` by default. It is
// an event, unless its name is `call`.
const json = JSON.stringify;
const call = (step, more, run) => ['call', { step, attempt: 1, key: step, output: `${step}!`, ...more }, run];
const attempted = (step, more, run) => [
  'attempted',
  { step, attempt: 1, status: 'succeeded', next: 'continue', output: json(`${step}!`), ...more },
  run,
];
const undo = (step) => call(`${step}#undo`, { undoes: `${step}!` });
const undone = (step) => attempted(`${step}#undo`, { output: undefined });
const awaited = (step, kind, more) => ['awaited', { step, kind, ...more }];
const resolved = (step, kind, more) => ['resolved', { step, kind, ...more }];
const admitted = (run) => ['admitted', {}, run];
const expired = ['requeued', { trigger: 'lease_expired' }];
const childStart = (run) => ['initialized', { parent: { run: 'p' }, throttle: {} }, run];
const ERRAND = ['w', 'fetch!'];
const OUTPUT = { left: 'left!', right: 'right!', flaky: 'flaky!', signals: ['a', 'b'], errand: ERRAND, last: 'last!' };

/** A throttled run as far as its question, with one takeover. One signal is kept first, and one finds its wait open. */
const UNTIL_ASKED = {
  start: ['initialized', { throttle: {} }],
  claim1: ['claimed'],
  admit1: admitted(),
  callLeft: call('left'),
  callLost: call('right', { output: 'lost' }),
  left: attempted('left'),
  expired,
  claim2: ['claimed'],
  admit2: admitted(),
  callRight: call('right'),
  right: attempted('right'),
  callFailing: call('flaky', { output: 'failing' }),
  failing: attempted('flaky', { status: 'failed', next: 'retry', output: undefined }),
  callFlaky: call('flaky', { attempt: 2 }),
  flaky: attempted('flaky', { attempt: 2 }),
  nap: awaited('nap', 'sleep', { until: new Date(0).toISOString() }),
  signalA: ['signalled', { value: json('a'), sent: 'a' }],
  woke: resolved('nap', 'sleep'),
  waitA: awaited('go', 'signal'),
  takeA: resolved('go', 'signal', { value: json('a') }),
  waitB: awaited('go#2', 'signal'),
  takeB: resolved('go#2', 'signal', { value: json('b'), sent: 'b' }),
  waitChild: awaited('errand', 'child'),
  suspend: ['suspended'],
  childStart: childStart('c'),
  childClaim: ['claimed', {}, 'c'],
  childAdmit: admitted('c'),
  callFetch: call('fetch', {}, 'c'),
  fetch: attempted('fetch', {}, 'c'),
  childEnd: ['terminated', { outcome: 'succeeded', output: json(ERRAND) }, 'c'],
  childResult: resolved('errand', 'child', { value: json(ERRAND) }),
  claim3: ['claimed'],
  admit3: admitted(),
  ask: awaited('review', 'approval'),
};
const APPROVED = {
  observed: { answer: 'approved' },
  entries: {
    ...UNTIL_ASKED,
    approve: resolved('review', 'approval'),
    callLast: call('last'),
    last: attempted('last'),
    end: ['terminated', { outcome: 'succeeded', output: json(OUTPUT) }],
  },
};
const CANCELLED = {
  observed: { cancelled: true },
  entries: {
    ...UNTIL_ASKED,
    unwinding: ['unwinding'],
    undoFlaky: undo('flaky'),
    flakyUndone: undone('flaky'),
    undoRight: undo('right'),
    rightUndone: undone('right'),
    undoLeft: undo('left'),
    leftUndone: undone('left'),
    end: ['terminated', { outcome: 'cancelled' }],
  },
};

/** Builds the arguments of `checkWorkflows`. Each entry comes a second after the one before. */
function historyOf({ entries, observed }, ...edits) {
  const run = { id: 'p', word: 'w', position: 1, signals: [], cancelled: false, ...observed };
  const log = [];
  const calls = [];
  const leases = {};
  const edited = edits.reduce((list, edit) => edit(list), Object.entries(entries));
  for (const [index, [, [name, data = {}, id = 'p']]] of edited.entries()) {
    const position = index + 1;
    const time = new Date(position * 1000).toISOString();
    const event = { id: `e${position}`, type: `wakeline.x.${name}.v1`, time, causationid: leases[id] };
    if (name === 'call') calls.push({ run: id, beganMs: position * 1000, ...data });
    else if (name !== 'admitted') log.push({ position, event: { ...event, source: `/runs/${id}`, data } });
    else log.push({ position, event: { ...event, source: '/throttles/trips', data: { lease: leases[id] } } });
    if (name === 'claimed') leases[id] = event.id;
    if (data.sent) run.signals.push({ value: data.sent, position });
  }
  return [[run], log, calls];
}

const indexOf = (entries, label) => entries.findIndex(([own]) => own === label);

// Each of these returns a function that edits a list of entries.
const without =
  (...labels) =>
  (entries) =>
    entries.filter(([label]) => !labels.includes(label));
const insertAfter =
  (label, ...added) =>
  (entries) =>
    entries.toSpliced(indexOf(entries, label) + 1, 0, ...added.map((entry) => ['added', entry]));
const twice = (label) => (entries) => insertAfter(label, entries[indexOf(entries, label)][1])(entries);
const moved = (label, to) => (entries) => insertAfter(to, entries[indexOf(entries, label)][1])(without(label)(entries));
const changed = (label, data) => (entries) => {
  const [name, before, run] = entries[indexOf(entries, label)][1];
  return entries.with(indexOf(entries, label), [label, [name, { ...before, ...data }, run]]);
};
const endedAt =
  (label, ...added) =>
  (entries) =>
    insertAfter(label, ...added)(entries.slice(0, indexOf(entries, label) + 1));
const seenAs = (history, observed) => ({ ...history, observed });
const brokenRules = (...args) => [...new Set(checkWorkflows(...historyOf(...args)).map(({ rule }) => rule))];

const takeover = [expired, ['claimed'], admitted()];
const failure = (reason) => ({ outcome: 'failed', error: { reason } });
const undoAll = ['flaky', 'right', 'left'].flatMap((step) => [undo(step), undone(step)]);
const givesUpAfter = (lost) =>
  endedAt('callLost', ...Array(lost).fill(takeover).flat(), ['terminated', failure('workers_lost')]);

it.each([
  ['a run that was approved', APPROVED],
  ['a run that was cancelled', CANCELLED],
  [
    'a run that was rejected',
    seenAs(CANCELLED, { answer: 'rejected' }),
    insertAfter('ask', resolved('review', 'approval', failure('rejected'))),
    changed('end', failure('rejected')),
  ],
  ['a signal that is still kept', CANCELLED, endedAt('signalA', ['unwinding'], ...undoAll, CANCELLED.entries.end)],
  ['a compensation that a takeover repeats', CANCELLED, insertAfter('undoRight', ...takeover, undo('right'))],
  [
    'a child that was cancelled with its parent',
    CANCELLED,
    without('callFetch', 'fetch'),
    changed('childEnd', { outcome: 'cancelled' }),
  ],
  ['a run that lost three workers in a row', seenAs(APPROVED, {}), givesUpAfter(3)],
])('accepts %s', (_, ...history) => expect(brokenRules(...history)).toEqual([]));

it.each([
  ['a start that is elsewhere', 'lost', seenAs(APPROVED, { answer: 'approved', position: 9 })],
  [
    'a finished step that runs after a takeover',
    'finished step repeated',
    APPROVED,
    insertAfter('admit2', call('left')),
  ],
  [
    'a new attempt at a finished step',
    'finished step repeated',
    APPROVED,
    insertAfter('right', call('right', { attempt: 2 })),
  ],
  ['a step with two results', 'finished step repeated', APPROVED, twice('left')],
  ['a step that runs twice in one lease', 'extra execution', APPROVED, twice('callLeft')],
  ['a step with two keys', 'idempotency key', APPROVED, changed('callLost', { key: 'other' })],
  ['a result that no call returned', 'wrong output', APPROVED, changed('callLeft', { output: 'other' })],
  [
    'a result from an earlier lease',
    'stale lease',
    APPROVED,
    without('callRight'),
    changed('callLost', { output: 'right!' }),
  ],
  ['a wait that is resolved twice', 'wait not resolved once', APPROVED, twice('woke')],
  ['a wait that is opened twice', 'wait not resolved once', APPROVED, twice('nap')],
  ['a sleep that ends early', 'woke early', APPROVED, changed('nap', { until: new Date(1e6).toISOString() })],
  [
    'a signal that is taken twice',
    'signal not taken once',
    CANCELLED,
    changed('takeB', { value: json('a'), sent: undefined }),
  ],
  [
    'a signal that is lost',
    'signal not taken once',
    CANCELLED,
    without('takeB'),
    insertAfter('waitB', ['warned', { sent: 'b' }]),
  ],
  ['a wait that passes a kept signal over', 'signal not taken once', CANCELLED, changed('takeA', { value: json('b') })],
  ['an answer that is lost', 'wrong answer', seenAs(CANCELLED, { cancelled: true, answer: 'approved' })],
  ['a step that runs unapproved', 'extra execution', APPROVED, moved('callLast', 'ask')],
  [
    'a child that is started twice',
    'child not started once',
    CANCELLED,
    insertAfter('childEnd', childStart('d'), ['terminated', { outcome: 'cancelled' }, 'd']),
  ],
  [
    'a child that is never started',
    'child not started once',
    CANCELLED,
    (entries) => entries.filter(([, entry]) => entry[2] !== 'c'),
  ],
  [
    'a child that ends after its parent',
    'child outlived parent',
    CANCELLED,
    insertAfter('fetch', ['suspended', {}, 'c']),
    moved('childEnd', 'end'),
  ],
  [
    'a parent that compensates while its child lives',
    'child outlived parent',
    CANCELLED,
    insertAfter('fetch', ['suspended', {}, 'c']),
    moved('childEnd', 'undoFlaky'),
  ],
  ['compensations out of order', 'wrong compensations', CANCELLED, moved('undoLeft', 'flakyUndone')],
  ['a step that is not compensated', 'wrong compensations', CANCELLED, without('undoLeft', 'leftUndone')],
  ['a compensation that is only in the log', 'wrong compensations', CANCELLED, without('undoLeft')],
  ['a compensation that never succeeded', 'wrong compensations', CANCELLED, without('leftUndone')],
  ['a compensation of a step that did not succeed', 'wrong compensations', CANCELLED, without('flaky')],
  [
    'a compensation in a run that succeeded',
    'wrong compensations',
    APPROVED,
    insertAfter('last', undo('last'), undone('last')),
  ],
  ['a compensation of a lost result', 'wrong compensations', CANCELLED, changed('undoRight', { undoes: 'lost' })],
  ['two admitted leases at once', 'throttle exceeded', APPROVED, moved('suspend', 'childAdmit')],
  ['work under a lease that was not admitted', 'throttle bypassed', APPROVED, without('admit2')],
  ['a run that never ends', 'run not ended', APPROVED, without('end')],
  ['a cancel that is ignored', 'wrong outcome', seenAs(APPROVED, { answer: 'approved', cancelled: true })],
  ['a run that gives up after two lost workers', 'wrong outcome', seenAs(APPROVED, {}), givesUpAfter(2)],
  [
    'a run with another output',
    'wrong output',
    APPROVED,
    changed('end', { output: json({ ...OUTPUT, right: 'lost' }) }),
  ],
  ['a child with another output', 'wrong output', APPROVED, changed('childEnd', { output: json(['w', 'other']) })],
])('reports %s', (_, rule, ...history) => expect(brokenRules(...history)).toEqual([rule]));

it('summarizes the workflows', () =>
  expect(summarizeWorkflows(...historyOf(CANCELLED))).toBe(
    '1 workflows: 1 cancelled. 1 children: 1 succeeded. 2 signals, 4 admissions, 3 compensations; ' +
      '1 taken from a worker or given back, and 1 steps run again',
  ));
