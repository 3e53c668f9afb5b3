import { emptyLog, openLog, profile, startNats, write } from '@testing';
import { awkwardText } from '@testing/arbitraries';
import { DATABASES } from '@testing/databases';
import { agent, AgentFilter, RegisterAgentInput, validate } from '@wakeline/domain';
import { EntityViewRunner } from '@wakeline/projection';
import fc from 'fast-check';
import { agentProjection } from './projection.js';
import { AgentQueries } from './queries.js';

let log;
beforeAll(async () => (log = await openLog(await startNats())));

describe.each(DATABASES)('on %s', (_, open) => {
  let database, view, queries;
  beforeAll(async () => (database = await open()));
  beforeEach(async () => {
    await emptyLog(log);
    view = new EntityViewRunner(agent, agentProjection, database, log, console);
    queries = new AgentQueries(view);
  });
  afterEach(() => view.stop());

  const page = async (filter) =>
    queries.list(validate(AgentFilter, { minPosition: (await log.last()).position, ...filter }));
  const ids = async (filter) => (await page(filter)).items.map(({ id }) => id);
  const starting = ['transitioned', { from: 'unknown', to: 'starting', trigger: 'report' }];

  it('lists by state, capability and label, without the retired', async () => {
    const search = [{ name: 'search', version: '1' }];
    await write(
      log,
      'a',
      ['registered', profile('a', { labels: { team: 'x', tier: '1' }, capabilities: search })],
      starting,
    );
    await write(log, 'B', ['registered', profile('b', { labels: { team: 'x' } })]);
    await write(
      log,
      'c',
      ['registered', profile('c', { labels: { team: 'x' } })],
      ['reregistered', profile('c', { labels: { team: 'y' } })],
    );
    await write(log, 'd', ['registered', profile('d', { labels: { team: 'x' } })], ['retired', {}]);
    expect(await ids({})).toEqual(['B', 'a', 'c']);
    expect(await ids({ state: 'starting' })).toEqual(['a']);
    expect(await ids({ state: ['starting', 'unknown'], label: 'team=x' })).toEqual(['B', 'a']);
    expect(await ids({ label: ['team=x', 'tier'] })).toEqual(['a']);
    expect(await ids({ label: 'team=x', includeRetired: true })).toEqual(['B', 'a', 'd']);
    expect([await ids({ capability: 'search' }), await ids({ capability: 'team' })]).toEqual([['a'], []]);
    const counts = await queries.countByState();
    expect(Object.fromEntries(counts.map(({ state, count }) => [state, count]))).toEqual({ starting: 1, unknown: 2 });
    expect((await view.entity({ id: 'd' })).retired).toBe(true);
    await expect(view.entity({ id: 'e' })).rejects.toMatchObject({ code: 'not_found' });
  });

  it('cuts a page short to fit a message, and loses nobody', async () => {
    const capabilities = Array(14).fill({ name: 'c', version: '1', description: 'x'.repeat(4096) });
    const all = Array.from({ length: 20 }, (_, index) => `a${index + 10}`);
    for (const id of all) await write(log, id, ['registered', profile(id, { capabilities })]);
    const pages = [await page({})];
    while (pages.at(-1).next) pages.push(await page({ cursor: pages.at(-1).next }));
    expect(pages.flatMap(({ items }) => items.map(({ id }) => id))).toEqual(all);
    expect(Math.max(...pages.map((one) => Buffer.byteLength(JSON.stringify(one))))).toBeLessThan(512 * 1024);
  });

  it('gives the sweeper every lease and due deadline, across pages', async () => {
    const attached = ['attached', { ttlMs: 1000, via: 'http' }];
    await Promise.all(
      Array.from({ length: 1001 }, (_, index) => write(log, `h${index}`, ['registered', profile('h')], attached)),
    );
    const order = (deadline) => ['ordered', { order: 'pause', deadline }];
    await write(log, 'x-due', ['registered', profile('x')], order('2020-01-01T00:00:00Z'));
    await write(log, 'x-later', ['registered', profile('x')], order('9999-01-01T00:00:00Z'));
    await page({});
    const first = await view.watched({ nowMs: Date.now(), after: '', leases: true });
    const second = await view.watched({ nowMs: Date.now(), after: first.next, leases: true });
    const due = await view.watched({ nowMs: Date.now(), after: '', leases: false });
    expect(due).toMatchObject({ next: null, items: [{ id: 'x-due' }] });
    expect(first.items).toHaveLength(1000);
    expect(second).toMatchObject({ next: null, items: [{ lease: { ttlMs: 1000 } }, { id: 'x-due', lease: null }] });
  });

  it('stores and finds anything that the write side accepts', async () => {
    const name = awkwardText(256);
    const map = (value) =>
      fc.dictionary(
        name.map((key) => key.replaceAll('=', '-')),
        value,
        { maxKeys: 3, noNullPrototype: true },
      );
    const capability = fc.record({ name, version: name, description: awkwardText(4096), metadata: map(name) });
    const inputs = fc.record({
      name,
      version: name,
      labels: map(name).map((labels) => ({ ...labels, run: crypto.randomUUID() })),
      capabilities: fc.array(capability, { maxLength: 2 }),
      ephemeral: fc.constant(true),
      retireAfterMs: fc.integer({ min: 0, max: 30 * 86_400_000 }),
    });
    let count = 0;
    await fc.assert(
      fc.asyncProperty(inputs, async (input) => {
        fc.pre(RegisterAgentInput.safeParse(input).success);
        const id = `p${count++}`.padEnd(128, '_');
        expect(await view.entity({ id, minPosition: await write(log, id, ['registered', input]) })).toMatchObject(
          input,
        );
        const label = Object.entries(input.labels).map((pair) => pair.join('='));
        expect(await ids({ label, capability: input.capabilities.map((one) => one.name) })).toContain(id);
      }),
      { numRuns: 40 },
    );
  });
});
