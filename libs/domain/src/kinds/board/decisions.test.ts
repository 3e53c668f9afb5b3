import { Given } from '@testing/given';
import { replayStored } from '@testing/stored';
import fc from 'fast-check';
import { board, BOARD_LIMITS, isItemClosed, isItemHeld } from '../../index.js';

const COMMIT_A = 'a'.repeat(40);
const COMMIT_B = 'b'.repeat(40);
const HOUR_MS = 3_600_000;

/**
 * A board with these items, of which any whose id begins with "urgent" is an unblocker. `do` runs a command and stores
 * its events, while `when` only returns the decision.
 */
function givenBoard(itemIds = [], settings = {}) {
  const given = new Given(board, 'b');
  given.facts = { inputHash: 'hash' };
  given.do('create', settings);
  for (const item of itemIds) given.do('add', { item, title: item, unblocker: item.startsWith('urgent') });
  return given;
}

/** A board on which these items have landed at `COMMIT_A`, and which a bundler holds. */
function givenLandedItems(itemIds, settings = {}) {
  const given = givenBoard(itemIds, settings);
  for (const item of itemIds) popAndLand(given, item);
  return given.do('claim', { worker: 'w' });
}

function popAndLand(given, item) {
  return given.do('pop', { agent: 'ann', item }).do('land', { agent: 'ann', item, commit: COMMIT_A });
}

/** Returns the id of the item that the agent gets. */
function popNext(given, agent) {
  given.do('pop', { agent });
  return given.events.at(-1).data.item;
}

const leaseIdOf = (given) => given.state.lease?.id ?? 'none';
const numberedIds = (count) => Array.from({ length: count }, (_, index) => String(index));

function bundleInput(given, itemIds) {
  return {
    lease: leaseIdOf(given),
    branch: `bundle/${given.events.length}`,
    head: COMMIT_B,
    base: COMMIT_A,
    commits: {},
    conflicted: false,
    items: itemIds.map((item) => ({ item, commit: COMMIT_A })),
  };
}

describe('handing out items', () => {
  it('hands out unblockers first, then the oldest item, and an item that comes back keeps its place', () => {
    const given = givenBoard(['1', '2', 'urgent', '3']);
    expect([popNext(given, 'ann'), popNext(given, 'bob'), popNext(given, 'cy')]).toEqual(['urgent', '1', '2']);
    given.do('release', { agent: 'bob' });
    expect(popNext(given, 'di')).toBe('1');
  });

  it('gives no second item to an agent that holds an item, and frees the agent when its work lands', () => {
    const given = givenBoard(['1', '2']).do('pop', { agent: 'ann' });
    expect(given.when('pop', { agent: 'ann' }).outcome).toBe('unchanged');
    expect(given.when('pop', { agent: 'ann', item: '2' }).reason).toBe('agent_busy');
    expect(given.when('land', { agent: 'bob', item: '1', commit: COMMIT_A }).reason).toBe('not_held');

    given.do('land', { agent: 'ann', item: '1', commit: COMMIT_A });
    expect(popNext(given, 'ann')).toBe('2');
    expect(given.when('land', { agent: 'ann', item: '1', commit: COMMIT_A }).outcome).toBe('unchanged');
  });

  it.each([{ state: 'paused' }, { state: 'failed' }, { state: 'running', standingOrder: 'pause' }])(
    'gives no work to an agent that is %j',
    (registeredAgent) => {
      const given = givenBoard(['1']);
      given.facts = { registeredAgent };
      expect(given.when('pop', { agent: 'ann' }).reason).toBe('agent_unfit');
    },
  );

  it("lets an agent's token act only as that agent", () => {
    const given = givenBoard(['1']).do('pop', { agent: 'bob' });
    given.who = { caller: 'token', role: 'agent', agent: 'ann' };
    const decisions = [
      given.when('pop', { agent: 'bob' }),
      given.when('land', { agent: 'bob', item: '1', commit: COMMIT_A }),
      given.when('release', { item: '1' }),
    ];
    expect(decisions.map(({ code }) => code)).toEqual(Array(3).fill('forbidden'));
  });

  it('parks an item after three failed attempts, and keeps its commit, until a person unparks the item', () => {
    const given = givenBoard(['1']);
    for (const failure of [undefined, 'one', 'two', 'three']) {
      given.do('pop', { agent: 'ann' }).do('release', { agent: 'ann', commit: COMMIT_A, failure });
    }
    expect(given.state.items[0]).toMatchObject({ state: 'parked', attempts: 3, commit: COMMIT_A });
    expect(given.when('pop', { agent: 'ann' }).outcome).toBe('unchanged');

    given.do('unpark', { item: '1' });
    expect(popNext(given, 'ann')).toBe('1');
  });

  it('lets no late duplicate affect a later attempt, even an attempt by the same agent after an unpark', () => {
    const given = givenBoard(['1']).do('claim', { worker: 'w' }).do('pop', { agent: 'ann' });
    const firstAttempt = { item: '1', assignment: given.state.revision };
    const firstRelease = { ...firstAttempt, agent: 'ann', failure: 'It failed' };
    given.do('release', firstRelease);
    for (const failure of ['two', 'three']) given.do('pop', { agent: 'ann' }).do('release', { agent: 'ann', failure });
    given.do('unpark', { item: '1' }).do('pop', { agent: 'ann' });
    const assignment = given.state.revision;

    const lateReport = { ...firstAttempt, agent: 'ann', commit: COMMIT_A };
    expect(given.when('release', firstRelease).outcome).toBe('unchanged');
    expect(given.when('progress', lateReport).reason).toBe('not_held');
    expect(given.when('land', lateReport).reason).toBe('not_held');

    given.do('land', { ...lateReport, assignment });
    const lateRecall = { ...firstAttempt, lease: leaseIdOf(given), trigger: 'conflict', failure: 'It conflicts' };
    expect(given.when('recall', lateRecall).outcome).toBe('unchanged');
    given.do('recall', { ...lateRecall, assignment });
    expect(given.state.items).toMatchObject([{ state: 'ready', attempts: 1 }]);
  });

  it('recalls an item as abandoned only after 24 hours with no commit', () => {
    const given = givenBoard(['1']).do('pop', { agent: 'ann' }).do('claim', { worker: 'w' });
    const recallAtHour = (hour) => {
      given.ms = hour * HOUR_MS;
      return given.when('recall', { lease: leaseIdOf(given), item: '1', trigger: 'abandoned', failure: 'Silent' });
    };
    expect(recallAtHour(23).outcome).toBe('unchanged');
    given.do('progress', { agent: 'ann', item: '1', commit: COMMIT_A });
    expect(recallAtHour(46).outcome).toBe('unchanged');
    expect(recallAtHour(47).outcome).toBe('emit');
  });

  it('refuses an item past the limit, and has room again once an item is merged and tidied', () => {
    const given = givenBoard(numberedIds(BOARD_LIMITS.openItems));
    expect(given.when('add', { item: 'more', title: 'More' }).reason).toBe('board_full');

    popAndLand(given, '0').do('claim', { worker: 'w' });
    const lease = leaseIdOf(given);
    given.do('bundle', bundleInput(given, ['0'])).do('close', { lease, bundle: 1, outcome: 'merged' });
    given.do('tidy', { lease, item: '0', bundle: 1 }).do('add', { item: 'more', title: 'More' });
    expect(board.summarize(given.state)).toMatchObject({ ready: BOARD_LIMITS.openItems, merged: 1 });
  });
});

describe('bundles', () => {
  it('lets a person reject the bundle that was reviewed, unless that bundle is being merged', () => {
    const given = givenLandedItems(['1', '2']);
    const lease = leaseIdOf(given);
    given.do('bundle', bundleInput(given, ['1']));
    given.do('bundle', bundleInput(given, ['2']));
    given.do('revise', { lease, bundle: 2, waitsFor: 'merge' });
    expect(given.when('reject', {}).reason).toBe('which_bundle');
    expect(given.when('reject', { bundle: 1, commit: COMMIT_A }).reason).toBe('other_commit');
    expect(given.when('reject', { bundle: 2 }).reason).toBe('merging');

    given.do('reject', { bundle: 1, commit: COMMIT_B, note: 'No tests' });
    expect(given.events.at(-1).data).toEqual({ bundle: 1, failure: 'A person rejected bundle 1: No tests' });
    expect(given.state.items).toMatchObject([{ state: 'ready', attempts: 1 }, { state: 'bundled' }]);
    expect(given.when('revise', { lease, bundle: 1, waitsFor: 'merge' }).reason).toBe('not_open');
    expect(givenBoard([], { forge: 'github' }).when('reject', {}).reason).toBe('on_forge');
  });

  it('refuses the commands of a bundler whose lease has ended', () => {
    const given = givenLandedItems(['1']);
    const staleInput = bundleInput(given, ['1']);
    expect(given.when('claim', { worker: 'new' }).reason).toBe('lease_held');
    given.do('expire', { lease: staleInput.lease }).do('claim', { worker: 'new' });
    expect(given.when('bundle', staleInput).reason).toBe('lease_lost');
  });

  it("refuses to remove an item that is being merged, and otherwise dissolves the item's bundle", () => {
    const given = givenLandedItems(['1', '2']);
    const lease = leaseIdOf(given);
    given.do('bundle', bundleInput(given, ['1', '2'])).do('revise', { lease, bundle: 1, waitsFor: 'merge' });
    expect(given.when('remove', { item: '1' }).reason).toBe('merging');
    given.do('revise', { lease, bundle: 1, waitsFor: 'forge' });
    expect(given.when('remove', { item: '1' }).reason).toBe('merging');
    expect(given.when('remove', { item: '1', trigger: 'closed' }).outcome).toBe('emit');

    given.do('revise', { lease, bundle: 1, waitsFor: 'checks' }).do('remove', { item: '1' });
    expect(given.state.items).toMatchObject([{ item: '2', state: 'landed' }]);
    expect(given.state.bundles[0].state).toBe('dissolved');
  });
});

describe('notices', () => {
  it('shows a notice while a bundle waits for a person', () => {
    const given = givenLandedItems(['1'], { approval: 'manual' });
    const lease = leaseIdOf(given);
    const noticeMessages = () => board.summarize(given.state).notices.map(({ message }) => message);

    given.do('bundle', bundleInput(given, ['1'])).do('revise', { lease, bundle: 1, waitsFor: 'approval' });
    expect(noticeMessages()).toEqual(['Bundle 1 waits for `wakeline board approve b --bundle 1`']);
    given.do('approve', { bundle: 1 });
    expect(noticeMessages()).toEqual([]);
    given.do('revise', { lease, bundle: 1, waitsFor: 'base' });
    expect(noticeMessages()).toEqual([expect.stringContaining('its base')]);
    given.do('close', { lease, bundle: 1, outcome: 'dissolved' });
    expect(noticeMessages()).toEqual([]);
  });

  it("keeps one notice for an agent that can't reach the remote, and at most eight for a whole fleet", () => {
    const given = givenBoard().do('remote', { agent: 'ann', trouble: 'no answer after 3 ms' });
    expect(given.when('remote', { agent: 'ann', trouble: 'no answer after 12 ms' }).outcome).toBe('unchanged');
    expect(given.do('remote', { agent: 'ann' }).state.notices).toEqual([]);

    for (let index = 0; index < 8; index++) given.do('remote', { agent: `a${index}`, trouble: 'no answer' });
    expect(given.when('remote', { agent: 'more', trouble: 'no answer' }).outcome).toBe('unchanged');
    given.who = { caller: 'token', role: 'agent', agent: 'ann' };
    expect(given.when('remote', { agent: 'a0' }).code).toBe('forbidden');
  });

  it.each(['unpark', 'remove'])('keeps a notice for a parked item, until `%s`', (verb) => {
    const given = givenBoard(['1']);
    for (const failure of ['one', 'two', 'three']) {
      expect(given.state.notices).toEqual([]);
      given.do('pop', { agent: 'ann' }).do('release', { agent: 'ann', failure });
    }
    expect(given.do('add', { item: '2', title: '2' }).state.notices).toMatchObject([{ kind: 'parked', item: '1' }]);
    expect(given.do(verb, { item: '1' }).state.notices).toEqual([]);
  });

  it('shows a limited number of notices, however many bundles wait', () => {
    const itemIds = numberedIds(BOARD_LIMITS.notices + 5);
    const given = givenLandedItems(itemIds);
    for (const [index, item] of itemIds.entries()) {
      given.do('bundle', bundleInput(given, [item]));
      given.do('revise', { lease: leaseIdOf(given), bundle: index + 1, waitsFor: 'checks' });
    }
    const { notices } = board.summarize(given.state, 0);
    expect(notices).toHaveLength(BOARD_LIMITS.notices + 1);
    expect(notices.at(-1).message).toMatch(/^5 more/);
  });
});

describe('after any sequence of commands', () => {
  const anyAgent = fc.constantFrom('ann', 'bob', 'cy');
  const anyItem = fc.constantFrom('1', '2', '3', '4', 'urgent');
  // An action that is listed more than once is chosen more often.
  const queueActions = ['add', 'remove', 'unpark'];
  const agentActions = ['pop', 'pop', 'popNamed', 'progress', 'land', 'land', 'land', 'release', 'fail'];
  const bundlerActions = ['claim', 'expire', 'bundle', 'bundle', 'abandoned', 'conflict', 'tidy'];
  const bundleOutcomes = ['merged', 'split', 'rejected', 'dissolved'];
  const anyAction = fc.constantFrom(...queueActions, ...agentActions, ...bundlerActions, ...bundleOutcomes);
  const anySteps = fc.array(fc.tuple(anyAction, anyAgent, anyItem), { minLength: 20, maxLength: 120, size: 'max' });

  /** Turns an action into a verb and an input that fit the board's state, so that few commands are refused. */
  function commandFor(given, action, agent, item) {
    const { items, bundles } = given.state;
    const lease = leaseIdOf(given);
    if (bundleOutcomes.includes(action)) {
      const bundle = bundles.findLast(({ state }) => state === 'open')?.bundle ?? 1;
      return ['close', { lease, bundle, outcome: action, failure: action }];
    }

    const heldId = items.find((record) => record.agent === agent && isItemHeld(record))?.item ?? item;
    const landedIds = items.filter(({ state }) => state === 'landed').map((record) => record.item);
    const commands = {
      add: ['add', { item, title: item }],
      remove: ['remove', { item }],
      unpark: ['unpark', { item }],
      pop: ['pop', { agent }],
      popNamed: ['pop', { agent, item }],
      progress: ['progress', { agent, item: heldId, commit: COMMIT_A }],
      land: ['land', { agent, item: heldId, commit: COMMIT_A }],
      release: ['release', { item }],
      fail: ['release', { agent, failure: 'It failed' }],
      claim: ['claim', { worker: agent }],
      expire: ['expire', { lease }],
      bundle: ['bundle', bundleInput(given, landedIds.length > 0 ? landedIds : [item])],
      abandoned: ['recall', { lease, item, trigger: 'abandoned', failure: 'abandoned' }],
      conflict: ['recall', { lease, item, trigger: 'conflict', failure: 'conflict' }],
      tidy: ['tidy', { lease, item, bundle: bundles[0]?.bundle }],
    };
    return commands[action];
  }

  function expectConsistentState({ items, bundles }) {
    const holders = items.filter(isItemHeld).map(({ agent }) => agent);
    expect(new Set(holders).size).toBe(holders.length);
    expect(new Set(items.map(({ item }) => item)).size).toBe(items.length);

    const idsInOpenBundles = bundles.filter(({ state }) => state === 'open').flatMap((bundle) => bundle.items);
    const bundledIds = items.filter(({ state }) => state === 'bundled').map(({ item }) => item);
    expect(idsInOpenBundles.sort()).toEqual(bundledIds.sort());
  }

  function tryAction(given, action, agent, item) {
    const command = commandFor(given, action, agent, item);
    given.ms += 1000;
    if (given.when(...command).outcome === 'emit') given.do(...command);
    expectConsistentState(given.state);
  }

  it('no agent holds two items, and a bundler and one agent can take every item to merged or parked', () => {
    const property = fc.property(anySteps, (steps) => {
      const given = givenBoard(['1', '2', '3'], { abandonAfterMs: 1000 });
      for (const step of steps) tryAction(given, ...step);

      // From here on, only a bundler and one new agent act, and neither fails.
      tryAction(given, 'claim', 'di');
      for (const { item } of given.state.items) tryAction(given, 'abandoned', 'di', item);
      for (const { item } of given.state.items) {
        for (const action of ['merged', 'pop', 'land', 'bundle', 'merged']) tryAction(given, action, 'di', item);
      }
      expect(given.state.items.filter((item) => !isItemClosed(item) && item.state !== 'parked')).toEqual([]);
    });
    fc.assert(property, { numRuns: 200 });
  });
});

describe('stored histories', () => {
  it('replays a history with merged, removed and ready items', () => {
    const state = replayStored(board).states.at(-1);
    expect(board.summarize(state)).toMatchObject({
      approval: 'manual',
      merged: 1,
      removed: 1,
      ready: 1,
      bundler: null,
    });
  });

  it('replays a history with an approval that passed to a new head, a waiting bundle and a fault', () => {
    const state = replayStored(board, 'notices.v1.jsonl').states.at(-1);
    expect(state.bundles).toMatchObject([{ approved: state.bundles[0].head, earlierHeads: [COMMIT_B], queued: true }]);
    expect(board.summarize(state, 0).notices.map(({ kind }) => kind)).toEqual(['fault', 'waiting']);
  });
});
