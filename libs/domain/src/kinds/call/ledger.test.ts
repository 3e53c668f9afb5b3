import { jest } from '@jest/globals';
import { TestKernel } from '@testing/kernel';
import { budget } from '../../index.js';

/** A token of input costs a millionth of a dollar, and a token of output ten times that. */
const tariff = { rates: { input: 1e9, output: 1e10 }, contextTokens: 100_000 };
let kernel, lastId;

beforeEach(() => {
  jest.useFakeTimers({ now: Date.parse('2026-03-31T23:00:00Z') });
  kernel = new TestKernel();
  kernel.start();
  lastId = 0;
});
afterEach(async () => {
  await kernel.stop();
  jest.useRealTimers();
});

const setBudget = (id, terms) => kernel.send('budget', id, 'set', { per: 'total', ...terms });
const statusOf = (id) => budget.queries.get.answer({ id }, kernel.reader, Date.now());
const namesIn = async (kind, id) => (await kernel.history(kind, id)).map(({ type }) => type.split('.')[2]);

async function open(demand = {}, more = {}, replica = kernel) {
  const input = {
    for: { owner: 'ada', agent: 'scout' },
    provider: 'p',
    model: 'm',
    operation: 'chat',
    tariff,
    demand: { estimatedInputTokens: 250, maxInputTokens: 1000, ...demand },
    ...more,
  };
  return (await replica.send('call', `c${++lastId}`, 'open', input)).entity;
}
const close = ({ id }, inputTokens, outputTokens, more = {}) =>
  kernel.send('call', id, 'close', { outcome: 'succeeded', usage: { inputTokens, outputTokens }, ...more });
const spend = async (inputTokens, outputTokens, more) =>
  close(await open({ outputLimit: outputTokens }, more), inputTokens, outputTokens);
const refusalOf = (opening) =>
  opening.then(
    () => 'admitted',
    ({ reason }) => reason,
  );

describe('a reservation', () => {
  it('changes no request while there is no cap', async () => {
    expect((await open()).maxOutputTokens).toBeUndefined();
  });

  it.each([
    ['leaves a limit that fits', { usd: 1 }, { outputLimit: 500 }, undefined],
    ['lowers a limit to what is left after the input', { usd: 0.004 }, { outputLimit: 500 }, 300],
    ['shares what is left among several replies', { usd: 0.004 }, { outputLimit: 500, replies: 3 }, 100],
    ['lowers a limit under a cap in tokens', { tokens: 1200 }, { outputLimit: 500 }, 200],
    ['gives a request with no limit the default', { usd: 100 }, {}, 32_768],
    ['gives it half of a small budget', { usd: 0.201 }, {}, 10_000],
    ['gives it all of a tiny budget', { usd: 0.011 }, {}, 1000],
    [
      'counts the whole context for input that the request does not show',
      { usd: 0.102 },
      { hiddenInput: 'a file' },
      200,
    ],
  ])('%s', async (_, terms, demand, limit) => {
    await setBudget('b', terms);
    expect((await open(demand)).maxOutputTokens).toBe(limit);
  });

  it.each([
    ['budget_spent', { usd: 0.001 }, {}, {}],
    ['budget_spent', { usd: 0 }, {}, {}],
    ['budget_spent', { usd: 0.004 }, { outputLimit: 5000, minOutputLimit: 1025 }, {}],
    ['no_price', { usd: 1 }, {}, { tariff: undefined }],
    ['admitted', { tokens: 5000 }, {}, { tariff: undefined }],
    ['no_bound', { usd: 1 }, { unbounded: 'a hosted tool' }, {}],
    ['no_bound', { usd: 1 }, { hiddenInput: 'a file' }, { tariff: { rates: tariff.rates } }],
  ])('is %s under %j for %j', async (reason, terms, demand, more) => {
    await setBudget('b', terms);
    expect(await refusalOf(open(demand, more))).toBe(reason);
  });

  it('holds the dearest rate that the input could be charged at', async () => {
    await setBudget('b', { usd: 1 });
    const tiers = [{ aboveInputTokens: 500, rates: { input: 2e9, cacheWrite1h: 4e9, output: 2e10 } }];
    await open({ outputLimit: 100 }, { tariff: { ...tariff, tiers } });
    expect((await statusOf('b')).heldUsd).toBe(0.006);
  });

  it('tells a caller to wait, and records nothing, while other calls hold the room', async () => {
    await setBudget('b', { usd: 0.011 });
    const first = await open();
    expect(await refusalOf(open())).toBe('budget_busy');
    expect(await kernel.history('call', 'c2')).toEqual([]);
    await close(first, 100, 10);
    expect((await open()).maxOutputTokens).toBe(980);
  });
});

it('never holds more than the cap, with two replicas that race', async () => {
  await setBudget('b', { usd: 0.02 });
  const other = new TestKernel(kernel.storage);
  const racing = Array.from({ length: 40 }, (_, index) =>
    refusalOf(open({ outputLimit: 100 }, {}, index % 2 ? kernel : other)),
  );
  await jest.advanceTimersByTimeAsync(1000);
  expect((await Promise.all(racing)).filter((reason) => reason === 'admitted')).toHaveLength(10);
  expect((await statusOf('b')).heldUsd).toBe(0.02);
});

it('covers the calls of an agent, a label, an owner or everything, from the beginning of the period', async () => {
  await kernel.send('agent', 'scout', 'register', { name: 's', version: '1', labels: { team: 'search' } });
  await spend(1000, 100);
  const selectors = { agent: { agent: 'scout' }, label: { label: 'team=search' }, owner: { owner: 'ada' }, all: {} };
  for (const [id, selector] of Object.entries(selectors)) await setBudget(id, { usd: 1, ...selector });
  await spend(1000, 100);
  await spend(1000, 0, { for: { owner: 'ada' } });
  await spend(500, 0, { for: { owner: 'bob' } });
  const statuses = await Promise.all(Object.keys(selectors).map(statusOf));
  expect(statuses.map(({ spentUsd }) => spentUsd)).toEqual([0.004, 0.004, 0.005, 0.0055]);
});

it('charges a call once, in the month that it began in', async () => {
  await setBudget('b', { usd: 1, per: 'month' });
  const march = await open({}, { ttlMs: 3_600_000 });
  jest.setSystemTime(Date.parse('2026-04-01T00:00:01Z'));
  await spend(1000, 0);
  await close(march, 1000, 900);
  expect(await statusOf('b')).toMatchObject({ spentUsd: 0.001, heldUsd: 0 });
  expect(await kernel.get('call', march.id)).toMatchObject({ costUsd: 0.01, startedAt: '2026-03-31T23:00:00.000Z' });
});

it('has one event for nearing and one for reaching, and has them again after the limit is raised', async () => {
  await setBudget('b', { usd: 0.1 });
  for (const outputTokens of [7000, 1000, 10, 1500]) await spend(1000, outputTokens);
  for (let count = 0; count < 2; count++) expect(await refusalOf(open())).toBe('budget_spent');
  expect(await namesIn('budget', 'b')).toEqual(['set', 'neared', 'reached']);

  await setBudget('b', { usd: 0.2 });
  expect(await statusOf('b')).toMatchObject({ state: 'ok', spentUsd: 0.0991 });
  await spend(1000, 7000);
  expect(await statusOf('b')).toMatchObject({ state: 'near' });
  await kernel.send('budget', 'b', 'delete');
  expect((await open()).maxOutputTokens).toBeUndefined();
});

describe('a call whose caller has died', () => {
  let call;
  beforeEach(async () => {
    await setBudget('b', { usd: 1 });
    call = await open({ outputLimit: 100 });
    await jest.advanceTimersByTimeAsync(30_000);
  });

  it('shows an estimate, while its budget counts its whole hold', async () => {
    const shown = { outcome: 'lost', estimated: true, costUsd: 0.00025, unconfirmedUsd: 0.00175 };
    expect(await kernel.get('call', call.id)).toMatchObject(shown);
    expect(await statusOf('b')).toMatchObject({ heldUsd: 0, spentUsd: 0.002, unconfirmedUsd: 0.002 });
  });

  it.each([
    ['its own late report', () => close(call, 300, 10)],
    ["an admin's counts", () => kernel.send('call', call.id, 'correct', { inputTokens: 300, outputTokens: 10 })],
  ])('gets its true cost from %s', async (_, report) => {
    for (let count = 0; count < 2; count++) {
      await report();
      await jest.advanceTimersByTimeAsync(1000);
    }
    expect(await kernel.get('call', call.id)).toMatchObject({ estimated: false, costUsd: 0.0004, unconfirmedUsd: 0 });
    expect(await statusOf('b')).toMatchObject({ spentUsd: 0.0004, unconfirmedUsd: 0 });
  });
});

it('prices a call again, in an event, and gives its budget the difference', async () => {
  await setBudget('b', { usd: 1 });
  const { entity: call } = await spend(1000, 100);
  for (const [outputUsdPerMillion, costUsd] of [
    [20, 0.003],
    [5, 0.0015],
  ]) {
    await kernel.send('price', 'p', 'set', { model: 'm', inputUsdPerMillion: 1, outputUsdPerMillion });
    const { entity } = await kernel.send('call', call.id, 'correct');
    expect(entity).toMatchObject({ costUsd, price: { id: 'p', outputUsdPerMillion } });
    expect((await statusOf('b')).spentUsd).toBe(costUsd);
  }
  expect((await kernel.send('call', call.id, 'correct')).event).toBeNull();
});

it('takes an exact price before a pattern, and the bundled price once both are removed', async () => {
  const set = (id, model, usd) =>
    kernel.send('price', id, 'set', { model, inputUsdPerMillion: usd, outputUsdPerMillion: 0 });
  await set('exact', 'm', 3);
  await set('pattern', 'm*', 2);
  const costs = [];
  for (const id of ['exact', 'pattern']) {
    costs.push((await spend(1000, 0)).entity.costUsd);
    await kernel.send('price', id, 'delete');
  }
  expect([...costs, (await spend(1000, 0)).entity.costUsd]).toEqual([0.003, 0.002, 0.001]);
});

it('prices each part of the usage at its own rate', async () => {
  const rates = { input: 3e9, cachedInput: 3e8, cacheWrite: 375e7, cacheWrite1h: 6e9, output: 15e9, webSearch: 1e13 };
  const usage = {
    inputTokens: 1000,
    cachedTokens: 500,
    cacheWriteTokens: 300,
    cacheWrite1hTokens: 100,
    outputTokens: 10,
    webSearches: 2,
  };
  const { entity } = await close(await open({}, { tariff: { rates } }), 0, 0, { usage });
  expect(entity.costUsd).toBe((200 * 3 + 500 * 0.3 + 200 * 3.75 + 100 * 6 + 10 * 15 + 20_000) / 1e6);
});

describe("an agent's key", () => {
  let lease;
  const openWithKey = () => refusalOf(open({}, { for: { key: 'hash' } }));
  beforeEach(async () => {
    await kernel.send('agent', 'scout', 'register', { name: 's', version: '1' });
    ({ lease } = await kernel.send('agent', 'scout', 'attach'));
    for (const to of ['starting', 'running']) await kernel.send('agent', 'scout', 'transition', { to, lease });
    await kernel.send('key', 'hash', 'issue', { agent: 'scout', lease });
  });

  it('stops working when a pause is ordered, even if no holder carries the order out', async () => {
    expect(await openWithKey()).toBe('admitted');
    await kernel.send('agent', 'scout', 'pause');
    expect(await openWithKey()).toBe('agent_halted');
    await kernel.send('agent', 'scout', 'transition', { to: 'paused', lease });
    await kernel.send('agent', 'scout', 'resume');
    expect(await openWithKey()).toBe('admitted');
  });

  it('ends with its lease', async () => {
    await kernel.send('agent', 'scout', 'detach', { lease });
    await kernel.send('agent', 'scout', 'attach');
    expect(await openWithKey()).toBe('lease_lost');
  });

  it("is not issued to another caller who has read the lease's id", async () => {
    const issuing = kernel.send(
      'key',
      'other',
      'issue',
      { agent: 'scout', lease },
      { authid: 'eve', role: 'operator' },
    );
    expect(await refusalOf(issuing)).toBe('lease_lost');
  });
});

it("holds a run's calls to its budget, and lets no operator open a call for another's run", async () => {
  await kernel.send('run', 'r', 'start', { workflow: 'w', budget: { usd: 0.011, tokens: 2000 } });
  const { lease } = await kernel.send('run', 'r', 'claim', { worker: 'w', workflows: ['w'], protocol: 2 });
  const forRun = { for: { run: 'r', lease } };
  expect(await open({}, forRun)).toMatchObject({ maxOutputTokens: 1000, limitedBy: 'the budget.usd of the run r' });
  expect(await refusalOf(open({}, forRun))).toBe('budget_busy');

  const input = {
    ...forRun,
    provider: 'p',
    model: 'm',
    operation: 'chat',
    demand: { estimatedInputTokens: 1, maxInputTokens: 1 },
  };
  expect(await refusalOf(kernel.send('call', 'x', 'open', input, { role: 'operator' }))).toBe('not_allowed');
});
