import { hash } from 'node:crypto';
import { canonicalJson } from '@wakeline/domain';
import { summarizeBoard, checkBoard } from './check-boards.js';

const A = 'good-a';
const B = 'good-b';
const X = 'bad-x';
const FAILURE = 'The check failed';
const COMMITS = { [A]: 'ca', [B]: 'cb', [X]: 'cx' };

// These build the entries of a history. An entry is `[event name, event data, what else the check is given]`.
const added = (item) => ['added', { item }, { clientReply: { verb: 'add', agent: 'ann', item } }];
const assigned = (agent, item) => ['assigned', { agent, item }, { clientReply: { verb: 'pop', agent, item } }];
const landed = (agent, item) => {
  const data = { agent, item, commit: COMMITS[item] };
  return ['landed', data, { clientReply: { verb: 'land', ...data } }];
};
const bundlerEvent = (name, data, verb, input = data) => [name, data, { command: [verb, input] }];
const bundled = (bundle, ...items) =>
  bundlerEvent('bundled', { bundle, items }, 'bundle', {
    items: items.map((item) => ({ item, commit: COMMITS[item] })),
  });
const closed = (outcome, data) => bundlerEvent(outcome, data, 'close', { ...data, outcome });

/**
 * A valid history, as labelled entries. A bundle of a good item and a bad item is split after a takeover, and a third
 * item is released. An entry named `reply` is a reply that added no event. A bundler's command has the latest lease,
 * unless its `lease` gives the label of another claim.
 */
function validEntries() {
  return Object.entries({
    created: ['created'],
    claim1: ['claimed'],
    popEmpty: ['reply', { verb: 'pop', agent: 'ann', item: null }],
    addA: added(A),
    addX: added(X),
    addB: added(B),
    popA: assigned('ann', A),
    popAgain: ['reply', { verb: 'pop', agent: 'ann', item: A }],
    popX: assigned('bob', X),
    progressA: ['progressed', { item: A }],
    landA: landed('ann', A),
    landX: landed('bob', X),
    popB: assigned('ann', B),
    releaseB: ['returned', { item: B, trigger: 'report' }, { clientReply: { verb: 'release', agent: 'ann', item: B } }],
    bundle1: bundled(1, A, X),
    expired: ['resigned', { trigger: 'lease_expired' }],
    claim2: ['claimed'],
    split: closed('split', { bundle: 1, failure: FAILURE }),
    bundle2: bundled(2, A),
    revised: bundlerEvent('revised', { bundle: 2, waitsFor: 'merge' }, 'revise'),
    merged: bundlerEvent('merged', { bundle: 2, commit: 'head' }, 'close', { bundle: 2, outcome: 'merged' }),
    bundle3: bundled(3, X),
    rejected: closed('rejected', { bundle: 3, failure: FAILURE }),
    tidied: bundlerEvent('tidied', { item: A }, 'tidy'),
    resigned: bundlerEvent('resigned', { trigger: 'report' }, 'resign', {}),
  });
}

/** Builds the arguments of `checkBoard`. An entry's label becomes its event's id. */
function historyOf(entries, remote) {
  const replies = [];
  const log = [];
  let latestLease;
  for (const [id, [name, data = {}, extras = {}]] of entries) {
    const { clientReply, command, lease = latestLease, commandid = id } = extras;
    if (name === 'reply') {
      replies.push({ position: log.length, eventId: null, ...data });
      continue;
    }
    const commandhash = command && hash('sha256', canonicalJson([command[0], { ...command[1], lease }]));
    const event = { id, source: '/boards/work', type: `wakeline.board.${name}.v1`, commandid, commandhash, data };
    log.push({ position: log.length + 1, event });
    if (clientReply) replies.push({ position: log.length, eventId: id, ...clientReply });
    if (name === 'claimed') latestLease = id;
  }
  return [replies, log, { reachable: ['ca', 'cx'], subjects: [A, 'Begin'], files: [A], ...remote }];
}

// Each of these returns a function that corrupts a list of entries.
const without =
  (...keys) =>
  (entries) =>
    entries.filter(([key]) => !keys.includes(key));
const insertAfter =
  (key, ...inserted) =>
  (entries) =>
    entries.flatMap((entry) =>
      entry[0] === key ? [entry, ...inserted.map((item, index) => [`new${index}`, item])] : [entry],
    );
const amend = (key, extras) => (entries) =>
  entries.map(([id, [name, data, rest]]) => [id, [name, data, id === key ? { ...rest, ...extras } : rest]]);
const withReplyAfter = (key, fields) => insertAfter(key, ['reply', { agent: 'ann', ...fields }]);
const brokenRules = (entries, remote) => [
  ...new Set(checkBoard(...historyOf(entries, remote)).map(({ rule }) => rule)),
];

it('accepts a valid history, and summarizes it', () => {
  expect(checkBoard(...historyOf(validEntries()))).toEqual([]);
  expect(summarizeBoard(...historyOf(validEntries()))).toBe(
    '3 board items, 1 of them bad: 1 merged, 0 parked, 2 ready. 5 pops, 3 assignments, 2 landings, 1 given back; ' +
      "3 bundles: 1 merged, 1 split, 1 rejected, 0 dissolved; 2 bundler's leases, of which 1 expired",
  );
});

const failedAttempt = [assigned('bob', X), ['returned', { item: X, trigger: 'report', failure: FAILURE }]];

it.each([
  ['two items', 'an agent gets a second item', insertAfter('popAgain', assigned('ann', B))],
  ['two agents', 'a held item is given out', insertAfter('popX', assigned('cat', X))],
  ['two agents', 'another agent lands it', insertAfter('popX', landed('cat', X))],
  ['lost', 'an add is not there', withReplyAfter('addB', { verb: 'add', item: 'good-z' })],
  ['lost', 'a reply is of no position', withReplyAfter('addB', { verb: 'add', item: B, position: 99 })],
  ['lost', 'another event is there', withReplyAfter('addB', { verb: 'add', item: B, eventId: 'other' })],
  ['lost', 'a pop names an item that it does not hold', withReplyAfter('popX', { verb: 'pop', item: X })],
  ['lost', 'a pop finds nothing though an item is ready', withReplyAfter('addA', { verb: 'pop', item: null })],
  ['lost', 'another commit has landed', withReplyAfter('landA', { verb: 'land', item: A, commit: 'other' })],
  ['lost', 'a release leaves it held', withReplyAfter('popB', { verb: 'release', item: B })],
  ['applied twice', 'a key is on two events', amend('popB', { commandid: 'popA' })],
  ['applied twice', 'an item is added again', insertAfter('tidied', added(A))],
  ['illegal state', 'a ready item lands', without('popX')],
  ['illegal state', 'a held item is bundled', without('landX')],
  ['illegal state', 'a bundle closes twice', insertAfter('merged', closed('dissolved', { bundle: 2 }))],
  [
    'illegal state',
    'a parked item is given out',
    insertAfter('rejected', ...failedAttempt, ...failedAttempt, ...failedAttempt),
  ],
  ...['split', 'bundle2', 'revised', 'merged', 'rejected', 'tidied', 'resigned'].map((key) => [
    'stale lease',
    `${key} comes under the lease before`,
    amend(key, { lease: 'claim1' }),
  ]),
  ['stale lease', 'a bundler writes after its lease expired', without('claim2')],
  ['stale lease', 'a recall has no lease', insertAfter('landX', ['returned', { item: X, trigger: 'conflict' }])],
  [
    'stale lease',
    'a fault has no lease',
    insertAfter('landX', ['flagged', { key: 'remote', kind: 'fault', message: '' }]),
  ],
  ['two holders', 'a lease is granted over another', without('expired')],
  ['stuck lease', 'the lease never ends', without('resigned')],
  ['stuck agent', 'an item is still held', without('releaseB')],
  ['stuck item', 'a bad item stays bundled', without('rejected')],
  ['stuck item', 'a merged item is not tidied', without('tidied')],
  ['good work not merged', 'it stays bundled', without('merged', 'tidied')],
  ['bad work merged', 'the log says so', insertAfter('bundle3', closed('merged', { bundle: 3 }))],
])('finds "%s" when %s', (rule, _, change) => {
  expect(brokenRules(change(validEntries()))).toContain(rule);
});

it.each([
  ['commit lost', { reachable: ['ca'] }],
  ['not on the base once', { subjects: [] }],
  ['not on the base once', { subjects: [A, A] }],
  ['not on the base once', { files: [] }],
  ['not on the base once', { subjects: [A, B], files: [A, B] }],
  ['bad work merged', { subjects: [A, X] }],
  ['bad work merged', { files: [A, X] }],
])('finds "%s" when the remote has %j', (rule, remote) => {
  expect(brokenRules(validEntries(), remote)).toEqual([rule]);
});
