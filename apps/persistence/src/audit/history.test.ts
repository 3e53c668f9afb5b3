import { emptyLog, lifeOf, openLog, profile, startNats, write } from '@testing';
import { awkwardText } from '@testing/arbitraries';
import { DATABASES, run } from '@testing/databases';
import { auditTrailQuery, validate } from '@wakeline/domain';
import fc from 'fast-check';
import { readHistoryPage } from './history.js';
import { auditProjection } from './projection.js';

let log;
beforeAll(async () => (log = await openLog(await startNats())));

describe.each(DATABASES)('on %s', (_, open) => {
  let database, view;
  beforeAll(async () => (database = await open()));
  beforeEach(async () => {
    await emptyLog(log);
    view = run(auditProjection, database, log);
  });
  afterEach(() => view.stop());

  const page = async (filter) =>
    readHistoryPage(
      view,
      log,
      validate(auditTrailQuery.input, { minPosition: (await log.last()).position, ...filter }),
    );
  async function positions(filter) {
    const { items, next } = await page(filter);
    const own = items.map(({ position }) => position);
    return next ? [own, ...(await positions({ ...filter, cursor: next }))] : [own];
  }

  it('pages and filters, in either direction', async () => {
    await write(log, 'a', ...lifeOf('a', 3));
    await write(log, 'b', ...lifeOf('b', 2));
    expect(await positions({ limit: 2 })).toEqual([[1, 2], [3, 4], [5]]);
    expect(await positions({ limit: 3, newestFirst: true })).toEqual([
      [5, 4, 3],
      [2, 1],
    ]);
    expect(await positions({ kind: 'agent', id: 'a', after: 1 })).toEqual([[2, 3]]);
    expect(await positions({ type: 'wakeline.agent.registered.v1' })).toEqual([[1, 4]]);
  });

  it('refuses a cursor from a log that was replaced, and one that is made up', async () => {
    await write(log, 'a', ...lifeOf('a', 3));
    const { next } = await page({ limit: 1 });
    await emptyLog(log);
    await write(log, 'a', ...lifeOf('a', 3));
    await expect(page({ cursor: next })).rejects.toMatchObject({ code: 'conflict', reason: 'log_replaced' });
    await expect(page({ cursor: "1' or 1=1" })).rejects.toMatchObject({ code: 'validation' });
  });

  it('reads back any text exactly', async () => {
    await write(log, 'a', ['registered', profile('a')]);
    await fc.assert(
      fc.asyncProperty(awkwardText(4096), async (reason) => {
        const position = await write(log, 'a', [
          'transitioned',
          { from: 'unknown', to: 'failed', trigger: 'report', reason },
        ]);
        expect((await page({ after: position - 1 })).items[0].event.data.reason).toBe(reason);
      }),
      { numRuns: 40 },
    );
  });
});
