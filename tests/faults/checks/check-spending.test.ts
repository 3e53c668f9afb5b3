import { checkSpending } from './check-spending.js';

const usage = { inputTokens: 10, outputTokens: 90, costUsd: 0.1 };
const counted = { id: 'counted', outcome: 'succeeded', ...usage, estimated: false, unconfirmedUsd: 0 };
const lost = { id: 'lost', outcome: 'lost', ...usage, outputTokens: 0, estimated: true, unconfirmedUsd: 0.2 };
const refused = { ...counted, id: 'refused', outcome: 'refused', inputTokens: 0, outputTokens: 0, costUsd: 0 };
const billed = (call, more) => ({ call, ...usage, ...more });

/** By default a counted call and a lost call were both held and billed, and every sum is right. */
function brokenRules({ budget = {}, heldCalls = ['counted', 'lost'], ...overrides } = {}) {
  const spender = {
    id: 'a',
    budgets: [{ id: 'b', usd: 0.4, tokens: 200, spentUsd: 0.4, heldUsd: 0, ...budget }],
    bill: [billed('counted'), billed(undefined, { costUsd: 0.3 })],
    calls: [counted, lost, refused],
    spend: { costUsd: 0.2, unconfirmedUsd: 0.2 },
    ...overrides,
  };
  const log = heldCalls.map((call) => ({
    event: { type: 'wakeline.account.held.v1', data: { call, name: 'the budget b' } },
  }));
  return checkSpending([spender], log).map(({ rule }) => rule);
}

it('accepts a bill that is exactly at its caps, and at the hold of its lost call', () => {
  expect(brokenRules()).toEqual([]);
});

it('accepts a lost call that was never billed, and a counted call whose client never saw the reply', () => {
  expect(brokenRules({ bill: [billed(undefined)] })).toEqual([]);
});

it.each([{ usd: 0.399_999_999 }, { tokens: 199 }])('finds a bill that is past the cap %j', (budget) => {
  expect(brokenRules({ budget })).toEqual(['cap passed']);
});

it.each([{ costUsd: 0.09 }, { inputTokens: 9 }, { outputTokens: 89 }])(
  'finds a count that differs from the billed %j',
  (more) => {
    const bill = [billed('counted', more)];
    expect(brokenRules({ bill })).toEqual(['call differs from the bill', 'billed and not recorded']);
  },
);

it('finds a counted call that was never billed', () => {
  expect(brokenRules({ bill: [billed('lost')] })).toEqual(['call differs from the bill']);
});

it.each([
  ['costs more than the hold of its call', [billed('lost', { costUsd: 0.300_000_001 })]],
  ['was refused', [billed('refused')]],
  ['went out twice', [billed('counted')]],
  ['shares an estimated call with another', [billed(undefined), billed('lost')]],
])('finds a billed request that %s', (_, entries) => {
  const bill = [billed('counted'), ...entries];
  expect(brokenRules({ bill, budget: { usd: 1, tokens: 1000 } })).toEqual(['billed and not recorded']);
});

it.each([
  { costUsd: 0.1, unconfirmedUsd: 0.3 },
  { costUsd: 0.2, unconfirmedUsd: 0 },
])('finds that the report %j is not the sum of its calls', (spend) => {
  expect(brokenRules({ spend })).toEqual(['spend differs from its calls']);
});

it.each([0.2, 0.5, undefined])('finds that a budget which has spent %j differs from its calls', (spentUsd) => {
  expect(brokenRules({ budget: { spentUsd } })).toEqual(['budget differs from its calls']);
});

it('finds a budget that still holds money', () => {
  expect(brokenRules({ budget: { heldUsd: 0.1 } })).toEqual(['stuck hold']);
});

it('lets a budget leave out a lost call that it never held, unless that call was billed', () => {
  const neverHeld = { heldCalls: ['counted'], budget: { spentUsd: 0.1 } };
  expect(brokenRules({ ...neverHeld, bill: [billed('counted')] })).toEqual([]);
  expect(brokenRules(neverHeld)).toEqual(['billed and not recorded']);
});
