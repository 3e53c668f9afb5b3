import { hash } from 'node:crypto';
import { canonicalJson } from '@wakeline/domain';
import { boardTotals, checkBoard } from './check-boards.js';

const [A, B, X] = ['good-a', 'good-b', 'bad-x'];
const FAILURE = 'The check failed';
const COMMITS = { [A]: 'ca', [B]: 'cb', [X]: 'cx' };

const added = (item) => ['added', { item }, { told: { verb: 'add', agent: 'ann', item } }];
const assigned = (agent, item) => ['assigned', { agent, item }, { told: { verb: 'pop', agent, item } }];
const landed = (agent, item) => {
  const data = { agent, item, commit: COMMITS[item] };
  return ['landed', data, { told: { verb: 'land', ...data } }];
};
const leased = (name, data, verb, input = data) => [name, data, { command: [verb, input] }];
const bundled = (bundle, ...items) =>
  leased('bundled', { bundle, items }, 'bundle', { items: items.map((item) => ({ item, commit: COMMITS[item] })) });
const closed = (outcome, data) => leased(outcome, data, 'close', { ...data, outcome });

/**
 * A good item and a bad one are split apart, with a takeover, and a third is given back. Each entry is an event, or a
 * reply that made none (`reply`). A bundler's command has the latest lease, unless it names the entry of another.
 */
function story() {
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
    releaseB: ['returned', { item: B, trigger: 'report' }, { told: { verb: 'release', agent: 'ann', item: B } }],
    bundle1: bundled(1, A, X),
    expired: ['resigned', { trigger: 'lease_expired' }],
    claim2: ['claimed'],
    split: closed('split', { bundle: 1, failure: FAILURE }),
    bundle2: bundled(2, A),
    revised: leased('revised', { bundle: 2, waitsFor: 'merge' }, 'revise'),
    merged: leased('merged', { bundle: 2, commit: 'head' }, 'close', { bundle: 2, outcome: 'merged' }),
    bundle3: bundled(3, X),
    rejected: closed('rejected', { bundle: 3, failure: FAILURE }),
    tidied: leased('tidied', { item: A }, 'tidy'),
    resigned: leased('resigned', { trigger: 'report' }, 'resign', {}),
  });
}

function historyOf(entries, remote) {
  const [replies, log] = [[], []];
  let latest;
  for (const [id, [name, data = {}, { told, command, lease = latest, commandid = id } = {}]] of entries) {
    if (name === 'reply') {
      replies.push({ position: log.length, eventId: null, ...data });
      continue;
    }
    const commandhash = command && hash('sha256', canonicalJson([command[0], { ...command[1], lease }]));
    const event = { id, source: '/boards/work', type: `wakeline.board.${name}.v1`, commandid, commandhash, data };
    log.push({ position: log.length + 1, event });
    if (told) replies.push({ position: log.length, eventId: id, ...told });
    if (name === 'claimed') latest = id;
  }
  return [replies, log, { reachable: ['ca', 'cx'], subjects: [A, 'Begin'], files: [A], ...remote }];
}

const without =
  (...keys) =>
  (entries) =>
    entries.filter(([key]) => !keys.includes(key));
const after =
  (key, ...more) =>
  (entries) =>
    entries.flatMap((entry) => (entry[0] === key ? [entry, ...more.map((one, at) => [`new${at}`, one])] : [entry]));
const amend = (key, more) => (entries) =>
  entries.map(([id, [name, data, rest]]) => [id, [name, data, id === key ? { ...rest, ...more } : rest]]);
const reply = (key, said) => after(key, ['reply', { agent: 'ann', ...said }]);
const rulesOf = (entries, remote) => [...new Set(checkBoard(...historyOf(entries, remote)).map(({ rule }) => rule))];

it('passes a sound history, and counts it', () => {
  expect(checkBoard(...historyOf(story()))).toEqual([]);
  expect(boardTotals(...historyOf(story()))).toBe(
    '3 board items, 1 of them bad: 1 merged, 0 parked, 2 ready. 5 pops, 3 assignments, 2 landings, 1 given back; ' +
      "3 bundles: 1 merged, 1 split, 1 rejected, 0 dissolved; 2 bundler's leases, of which 1 expired",
  );
});

const failed = [assigned('bob', X), ['returned', { item: X, trigger: 'report', failure: FAILURE }]];

it.each([
  ['two items', 'an agent gets a second item', after('popAgain', assigned('ann', B))],
  ['two agents', 'a held item is given out', after('popX', assigned('cat', X))],
  ['two agents', 'another agent lands it', after('popX', landed('cat', X))],
  ['lost', 'an add is not there', reply('addB', { verb: 'add', item: 'good-z' })],
  ['lost', 'a reply is of no position', reply('addB', { verb: 'add', item: B, position: 99 })],
  ['lost', 'another event is there', reply('addB', { verb: 'add', item: B, eventId: 'other' })],
  ['lost', 'a pop names an item that it does not hold', reply('popX', { verb: 'pop', item: X })],
  ['lost', 'a pop finds nothing though an item is ready', reply('addA', { verb: 'pop', item: null })],
  ['lost', 'another commit has landed', reply('landA', { verb: 'land', item: A, commit: 'other' })],
  ['lost', 'a release leaves it held', reply('popB', { verb: 'release', item: B })],
  ['applied twice', 'a key is on two events', amend('popB', { commandid: 'popA' })],
  ['applied twice', 'an item is added again', after('tidied', added(A))],
  ['illegal state', 'a ready item lands', without('popX')],
  ['illegal state', 'a held item is bundled', without('landX')],
  ['illegal state', 'a bundle closes twice', after('merged', closed('dissolved', { bundle: 2 }))],
  ['illegal state', 'a parked item is given out', after('rejected', ...failed, ...failed, ...failed)],
  ...['split', 'bundle2', 'revised', 'merged', 'rejected', 'tidied', 'resigned'].map((key) => [
    'stale lease',
    `${key} comes under the lease before`,
    amend(key, { lease: 'claim1' }),
  ]),
  ['stale lease', 'a bundler writes after its lease expired', without('claim2')],
  ['stale lease', 'a recall has no lease', after('landX', ['returned', { item: X, trigger: 'conflict' }])],
  ['stale lease', 'a fault has no lease', after('landX', ['flagged', { key: 'remote', kind: 'fault', message: '' }])],
  ['two holders', 'a lease is granted over another', without('expired')],
  ['stuck lease', 'the lease never ends', without('resigned')],
  ['stuck agent', 'an item is still held', without('releaseB')],
  ['stuck item', 'a bad item stays bundled', without('rejected')],
  ['stuck item', 'a merged item is not tidied', without('tidied')],
  ['good work not merged', 'it stays bundled', without('merged', 'tidied')],
  ['bad work merged', 'the log says so', after('bundle3', closed('merged', { bundle: 3 }))],
])('finds "%s" when %s', (rule, _, change) => {
  expect(rulesOf(change(story()))).toContain(rule);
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
  expect(rulesOf(story(), remote)).toEqual([rule]);
});
