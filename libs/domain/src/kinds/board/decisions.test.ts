import { Given } from '@testing/given';
import { replayStored } from '@testing/stored';
import fc from 'fast-check';
import { board, BOARD_LIMITS, isClosed, isHeld } from '../../index.js';

const [A, B] = ['a'.repeat(40), 'b'.repeat(40)];

function given(items = [], terms = {}) {
  const it = new Given(board, 'b');
  it.facts = { inputHash: 'hash' };
  it.do('create', terms);
  for (const item of items) it.do('add', { item, title: item, unblocker: item.startsWith('urgent') });
  return it;
}
const take = (it, agent) => it.do('pop', { agent }).events.at(-1).data.item;
const landed = (it, item) => it.do('pop', { agent: 'ann', item }).do('land', { agent: 'ann', item, commit: A });
const states = (it) => Object.fromEntries(it.state.items.map(({ item, state }) => [item, state]));
const bundleOf = (it, items) => ({
  ...{ lease: it.state.lease?.id ?? 'none', branch: `bundle/${it.events.length}`, head: B, base: A },
  ...{ commits: {}, conflicted: false, items: items.map((item) => ({ item, commit: A })) },
});

it('gives out unblockers first, then the oldest, and an item that comes back keeps its place', () => {
  const it = given(['1', '2', 'urgent', '3']);
  expect([take(it, 'ann'), take(it, 'bob'), take(it, 'cy')]).toEqual(['urgent', '1', '2']);
  expect(take(it.do('release', { agent: 'bob' }), 'di')).toBe('1');
});

it('has a notice while a bundle waits for a person', () => {
  const it = landed(given(['1'], { approval: 'manual' }), '1').do('claim', { worker: 'w' });
  const { lease } = bundleOf(it, ['1']);
  const notices = () => board.summarize(it.state).notices.map(({ message }) => message);
  it.do('bundle', bundleOf(it, ['1'])).do('revise', { lease, bundle: 1, waitsFor: 'approval' });
  expect(notices()).toEqual(['Bundle 1 waits for `wakeline board approve b --bundle 1`']);
  it.do('approve', { bundle: 1 });
  expect(notices()).toEqual([]);
  it.do('revise', { lease, bundle: 1, waitsFor: 'base' });
  expect(notices()).toEqual([expect.stringContaining('its base')]);
  it.do('close', { lease, bundle: 1, outcome: 'dissolved' });
  expect(notices()).toEqual([]);
});

it('lets a person reject the bundle that was reviewed, unless it is being merged', () => {
  const it = landed(landed(given(['1', '2']), '1'), '2').do('claim', { worker: 'w' });
  const { lease } = bundleOf(it, []);
  it.do('bundle', bundleOf(it, ['1'])).do('bundle', bundleOf(it, ['2']));
  it.do('revise', { lease, bundle: 2, waitsFor: 'merge' });
  expect(it.when('reject', {}).reason).toBe('which_bundle');
  expect(it.when('reject', { bundle: 1, commit: A }).reason).toBe('other_commit');
  expect(it.when('reject', { bundle: 2 }).reason).toBe('merging');
  it.do('reject', { bundle: 1, commit: B, note: 'No tests' });
  expect(it.events.at(-1).data).toEqual({ bundle: 1, failure: 'A person rejected bundle 1: No tests' });
  expect(it.state.items).toMatchObject([{ state: 'ready', attempts: 1 }, { state: 'bundled' }]);
  expect(it.when('revise', { lease, bundle: 1, waitsFor: 'merge' }).reason).toBe('not_open');
  expect(given([], { forge: 'github' }).when('reject', {}).reason).toBe('on_forge');
});

it('gives an agent that holds an item no second one, and frees it when its work lands', () => {
  const it = given(['1', '2']).do('pop', { agent: 'ann' });
  expect(it.when('pop', { agent: 'ann' }).outcome).toBe('unchanged');
  expect(it.when('pop', { agent: 'ann', item: '2' }).reason).toBe('agent_busy');
  expect(it.when('land', { agent: 'bob', item: '1', commit: A }).reason).toBe('not_held');
  expect(take(it.do('land', { agent: 'ann', item: '1', commit: A }), 'ann')).toBe('2');
  expect(it.when('land', { agent: 'ann', item: '1', commit: A }).outcome).toBe('unchanged');
});

it.each([{ state: 'paused' }, { state: 'failed' }, { state: 'running', standingOrder: 'pause' }])(
  'gives no work to an agent that is %j',
  (taker) => {
    const it = given(['1']);
    it.facts = { taker };
    expect(it.when('pop', { agent: 'ann' }).reason).toBe('agent_unfit');
  },
);

it("lets an agent's token act only as that agent", () => {
  const it = given(['1']).do('pop', { agent: 'bob' });
  it.who = { caller: 'token', role: 'agent', agent: 'ann' };
  const asked = [
    it.when('pop', { agent: 'bob' }),
    it.when('land', { agent: 'bob', item: '1', commit: A }),
    it.when('release', { item: '1' }),
  ];
  expect(asked.map(({ code }) => code)).toEqual(Array(3).fill('forbidden'));
});

it('parks an item after three failed attempts, with its commits, until a person unparks it', () => {
  const it = given(['1']);
  for (const failure of [undefined, 'one', 'two', 'three'])
    it.do('pop', { agent: 'ann' }).do('release', { agent: 'ann', commit: A, failure });
  expect([it.state.items[0], it.when('pop', { agent: 'ann' })]).toMatchObject([
    { state: 'parked', attempts: 3, commit: A },
    { outcome: 'unchanged' },
  ]);
  expect(take(it.do('unpark', { item: '1' }), 'ann')).toBe('1');
});

it('lets no late repeat touch a later attempt, even by the same agent after an unpark', () => {
  const it = given(['1']).do('claim', { worker: 'w' });
  const first = { item: '1', assignment: it.do('pop', { agent: 'ann' }).state.revision };
  const release = { ...first, agent: 'ann', failure: 'It failed' };
  it.do('release', release);
  for (const failure of ['two', 'three']) it.do('pop', { agent: 'ann' }).do('release', { agent: 'ann', failure });
  const { revision: assignment } = it.do('unpark', { item: '1' }).do('pop', { agent: 'ann' }).state;

  const report = { ...first, agent: 'ann', commit: A };
  expect(it.when('release', release).outcome).toBe('unchanged');
  expect([it.when('progress', report).reason, it.when('land', report).reason]).toEqual(['not_held', 'not_held']);
  it.do('land', { ...report, assignment });
  const recall = { ...first, lease: it.state.lease.id, trigger: 'conflict', failure: 'It conflicts' };
  expect(it.when('recall', recall).outcome).toBe('unchanged');
  expect(it.do('recall', { ...recall, assignment }).state.items).toMatchObject([{ state: 'ready', attempts: 1 }]);
});

it("has one notice for an agent that can't reach the remote, and only a few for a whole fleet", () => {
  const it = given().do('remote', { agent: 'ann', trouble: 'no answer after 3 ms' });
  expect(it.when('remote', { agent: 'ann', trouble: 'no answer after 12 ms' }).outcome).toBe('unchanged');
  expect(it.do('remote', { agent: 'ann' }).state.notices).toEqual([]);
  for (let agent = 0; agent < 8; agent++) it.do('remote', { agent: `a${agent}`, trouble: 'no answer' });
  expect(it.when('remote', { agent: 'more', trouble: 'no answer' }).outcome).toBe('unchanged');
  it.who = { caller: 'token', role: 'agent', agent: 'ann' };
  expect(it.when('remote', { agent: 'a0' }).code).toBe('forbidden');
});

it.each(['unpark', 'remove'])('has a notice for a parked item, until `%s`', (verb) => {
  const it = given(['1']);
  for (const failure of ['one', 'two', 'three']) {
    expect(it.state.notices).toEqual([]);
    it.do('pop', { agent: 'ann' }).do('release', { agent: 'ann', failure });
  }
  expect(it.do('add', { item: '2', title: '2' }).state.notices).toMatchObject([{ kind: 'parked', item: '1' }]);
  expect(it.do(verb, { item: '1' }).state.notices).toEqual([]);
});

it('calls an item abandoned only after 24 hours with no commit', () => {
  const it = given(['1']).do('pop', { agent: 'ann' }).do('claim', { worker: 'w' });
  const recall = (hours) => {
    it.ms = hours * 3_600_000;
    return it.when('recall', { lease: it.state.lease.id, item: '1', trigger: 'abandoned', failure: 'Silent' }).outcome;
  };
  expect(recall(23)).toBe('unchanged');
  it.do('progress', { agent: 'ann', item: '1', commit: A });
  expect([recall(46), recall(47)]).toEqual(['unchanged', 'emit']);
});

it('refuses an item past the limit, and lets go of one that is merged and tidied', () => {
  const it = given(Array.from({ length: BOARD_LIMITS.openItems }, (_, at) => String(at)));
  expect(it.when('add', { item: 'more', title: 'More' }).reason).toBe('board_full');
  const { id: lease } = landed(it, '0').do('claim', { worker: 'w' }).state.lease;
  it.do('bundle', bundleOf(it, ['0'])).do('close', { lease, bundle: 1, outcome: 'merged' });
  it.do('tidy', { lease, item: '0', bundle: 1 }).do('add', { item: 'more', title: 'More' });
  expect(board.summarize(it.state)).toMatchObject({ ready: BOARD_LIMITS.openItems, merged: 1 });
});

it('refuses the writes of a bundler whose lease has ended', () => {
  const it = landed(given(['1']), '1').do('claim', { worker: 'old' });
  const stale = bundleOf(it, ['1']);
  expect(it.when('claim', { worker: 'new' }).reason).toBe('lease_held');
  it.do('expire', { lease: stale.lease }).do('claim', { worker: 'new' });
  expect(it.when('bundle', stale).reason).toBe('lease_lost');
});

it('keeps an item in a bundle that is being merged, and otherwise makes the bundle again without it', () => {
  const it = landed(landed(given(['1', '2']), '1'), '2').do('claim', { worker: 'w' });
  const { id: lease } = it.do('bundle', bundleOf(it, ['1', '2'])).state.lease;
  expect(it.do('revise', { lease, bundle: 1, waitsFor: 'merge' }).when('remove', { item: '1' }).reason).toBe('merging');
  it.do('revise', { lease, bundle: 1, waitsFor: 'checks' }).do('remove', { item: '1' });
  expect([states(it), it.state.bundles[0].state]).toEqual([{ 2: 'landed' }, 'dissolved']);
});

it('never exceeds capacity, and takes all work to merged or parked, after any commands at all', () => {
  const [agent, item] = [fc.constantFrom('ann', 'bob', 'cy'), fc.constantFrom('1', '2', '3', '4', 'urgent')];
  const verb = fc.constantFrom(
    ...['add', 'pop', 'pop', 'take', 'progress', 'land', 'land', 'land', 'release', 'fail', 'remove', 'unpark'],
    ...[
      'claim',
      'expire',
      'bundle',
      'bundle',
      'merged',
      'split',
      'rejected',
      'dissolved',
      'abandoned',
      'conflict',
      'tidy',
    ],
  );
  const commandOf = (it, [verb, agent, item]) => {
    const { items, bundles, lease: { id: lease = 'none' } = {} } = { ...it.state, lease: it.state.lease ?? undefined };
    const own = items.find((known) => known.agent === agent && isHeld(known))?.item ?? item;
    const bundle = bundles.findLast(({ state }) => state === 'open')?.bundle ?? 1;
    const waiting = items.filter(({ state }) => state === 'landed').map(({ item }) => item);
    if (['progress', 'land'].includes(verb)) return [verb, { agent, item: own, commit: A }];
    if (['abandoned', 'conflict'].includes(verb)) return ['recall', { lease, item, trigger: verb, failure: verb }];
    const commands = {
      add: [verb, { item, title: item }],
      pop: [verb, { agent }],
      take: ['pop', { agent, item }],
      release: [verb, { item }],
      fail: ['release', { agent, failure: 'It failed' }],
      remove: [verb, { item }],
      unpark: [verb, { item }],
      claim: [verb, { worker: agent }],
      expire: [verb, { lease }],
      bundle: [verb, bundleOf(it, waiting.length > 0 ? waiting : [item])],
      tidy: [verb, { lease, item, bundle: bundles[0]?.bundle }],
    };
    return commands[verb] ?? ['close', { lease, bundle, outcome: verb, failure: verb }];
  };
  const attempt = (it, step) => {
    const command = commandOf(it, step);
    it.ms += 1000;
    if (it.when(...command).outcome === 'emit') it.do(...command);
    const { items, bundles } = it.state;
    const holders = items.filter(isHeld).map(({ agent }) => agent);
    expect([new Set(holders).size, new Set(items.map(({ item }) => item)).size]).toEqual([
      holders.length,
      items.length,
    ]);
    const bundled = bundles.filter(({ state }) => state === 'open').flatMap(({ items }) => items);
    expect(bundled.sort()).toEqual(items.flatMap(({ item, state }) => (state === 'bundled' ? item : [])).sort());
  };
  fc.assert(
    fc.property(fc.array(fc.tuple(verb, agent, item), { minLength: 20, maxLength: 120, size: 'max' }), (steps) => {
      const it = given(['1', '2', '3'], { abandonAfterMs: 1000 });
      for (const step of steps) attempt(it, step);
      // Only a bundler and one new agent are left, and both are sound.
      attempt(it, ['claim', 'di']);
      for (const { item } of it.state.items) attempt(it, ['abandoned', 'di', item]);
      for (const { item } of it.state.items)
        for (const verb of ['merged', 'pop', 'land', 'bundle', 'merged']) attempt(it, [verb, 'di', item]);
      expect(it.state.items.filter((item) => !isClosed(item) && item.state !== 'parked')).toEqual([]);
    }),
    { numRuns: 200 },
  );
});

it('reads a stored history', () => {
  const state = replayStored(board).states.at(-1);
  expect(board.summarize(state)).toMatchObject({ approval: 'manual', merged: 1, removed: 1, ready: 1, bundler: null });
});

it('reads a stored history with a kept approval, a wait and a fault', () => {
  const state = replayStored(board, 'notices.v1.jsonl').states.at(-1);
  expect(state.bundles).toMatchObject([{ approved: state.bundles[0].head, earlierHeads: [B], queued: true }]);
  expect(board.summarize(state, 0).notices.map(({ kind }) => kind)).toEqual(['fault', 'waiting']);
});

it('has a limited number of notices, however many bundles wait', () => {
  const items = Array.from({ length: BOARD_LIMITS.notices + 5 }, (_, at) => String(at));
  const it = given(items).do('claim', { worker: 'w' });
  for (const [at, item] of items.entries()) {
    landed(it, item).do('bundle', bundleOf(it, [item]));
    it.do('revise', { lease: it.state.lease.id, bundle: at + 1, waitsFor: 'checks' });
  }
  const { notices } = board.summarize(it.state, 0);
  expect([notices.length, notices.at(-1).message]).toEqual([
    BOARD_LIMITS.notices + 1,
    expect.stringMatching(/^5 more/),
  ]);
});
