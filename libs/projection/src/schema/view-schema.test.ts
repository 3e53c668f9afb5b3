import { emptyLog, lifeOf, openLog, startNats, until, write } from '@testing';
import { DATABASES, freshPostgres } from '@testing/databases';
import { tally, upTo } from '@testing/tally';
import { sql } from 'kysely';
import { SetAsideTables } from './set-aside.js';
import { ViewSchema } from './view-schema.js';

let log;
beforeAll(async () => (log = await openLog(await startNats())));
beforeEach(() => emptyLog(log));

async function openSchema(database, projection, suffix = '') {
  const schema = new ViewSchema(database, projection, `wakeline_${projection.name}${suffix}`);
  await schema.open(log);
  return schema;
}

async function liveAndNext(database, projection) {
  const live = await openSchema(database, projection);
  const next = await openSchema(database, projection, '_next');
  return [live, next];
}

async function commit(schema, after, through) {
  const positions = upTo(through).slice(after);
  const entries = await Promise.all(positions.map((position) => log.at(position)));
  return schema.commit(after, entries);
}

/** The positions in a schema's rows, and the position of its checkpoint. */
async function contents(schema) {
  const rows = await schema.tables.selectFrom('seen').select('position').orderBy('position').execute();
  const checkpoint = await schema.readCheckpoint();
  return [rows.map((row) => row.position), checkpoint.position];
}

describe.each(DATABASES)('on %s', (_, open) => {
  let database;
  beforeAll(async () => (database = await open()));

  it('commits with one statement while it is the only writer', async () => {
    let statements = 0;
    const counted = database.withPlugin({
      transformQuery: ({ node }) => {
        statements++;
        return node;
      },
      transformResult: async ({ result }) => result,
    });
    const schema = await openSchema(counted, tally());
    await write(log, 'a', ...lifeOf('a', 5));
    await commit(schema, 0, 1);
    statements = 0;
    await commit(schema, 1, 3);
    await commit(schema, 3, 5);
    expect(statements).toBe(2);
    expect(await contents(schema)).toEqual([upTo(5), 5]);
  });

  it('skips set-aside tables that are dropped while it lists them', async () => {
    // The first listing has a schema that is gone by the time it is read.
    const listings = [{ rows: [{ schema: 'raced_lost_1' }] }];
    const racing = database.withPlugin({
      transformQuery: ({ node }) => node,
      transformResult: async ({ result }) => listings.pop() ?? result,
    });
    expect(await new SetAsideTables(racing, 'raced').list(log)).toEqual([]);
  });

  const rewriting = async (tables, links) => {
    await tables.delete('seen', sql`position = ${links[0].head.position}`);
    await tables.insert('seen', [{ position: links[0].head.position, id: 'again' }]);
  };

  describe.each([
    ['once', undefined],
    ['three times', rewriting],
  ])('with a table that a commit writes %s', (_, extraWork) => {
    it('applies nothing twice when another writer has gone ahead', async () => {
      const projection = tally(extraWork);
      const one = await openSchema(database, projection);
      const other = await openSchema(database, projection);
      await write(log, 'a', ...lifeOf('a', 6));
      await commit(one, 0, 1);
      await commit(one, 1, 2);
      await commit(other, 2, 4);
      await commit(one, 2, 6);
      expect(await contents(one)).toEqual([upTo(6), 6]);
    });

    it('keeps neither rows nor checkpoint of a commit that the database refuses', async () => {
      const projection = {
        ...tally(extraWork),
        tables: ['create table seen (position bigint check (position < 3), id text)'],
      };
      const schema = await openSchema(database, projection);
      await write(log, 'a', ...lifeOf('a', 3));
      await commit(schema, 0, 1);
      await expect(commit(schema, 1, 3)).rejects.toThrow(/check constraint/);
      expect(await contents(schema)).toEqual([[1], 1]);
    });
  });

  it.each([
    ['a backlog', async () => undefined],
    ['live events', undefined],
  ])(
    'caches the rows of %s for the next commit, unless a commit fails or another writer commits',
    async (_, nextBatch) => {
      let shouldFail = false;
      const counting = tally();
      counting.begin = (tables, cache) => ({
        async apply(links) {
          const stored = await tables.db.selectFrom('seen').selectAll().execute();
          const cached = cache.get('count');
          let id = 'read';
          if (cached) id = cached.count === stored.length ? 'cached' : 'wrong';
          cache.set('count', { count: stored.length + links.length }, { size: 1 });
          if (shouldFail) {
            shouldFail = false;
            throw new Error('the disk is full');
          }
          await tables.insert(
            'seen',
            links.map(({ head }) => ({ position: head.position, id })),
          );
        },
      });
      const one = await openSchema(database, counting);
      const other = await openSchema(database, counting);
      const add = async (schema, id) => {
        const position = await write(log, id, ...lifeOf(id, 1));
        const once = async () => schema.commit(position - 1, [await log.at(position)], nextBatch);
        await once().catch(once);
      };
      for (const [id, schema] of Object.entries({ a: one, b: one, c: other, d: one, e: one })) await add(schema, id);
      shouldFail = true;
      await add(one, 'f');
      const seen = await one.tables.selectFrom('seen').select('id').orderBy('position').execute();
      expect(seen.map(({ id }) => id)).toEqual(['read', 'cached', 'read', 'read', 'cached', 'read']);
    },
  );

  it('never moves the checkpoint back, when another writer has gone ahead of what this one has read', async () => {
    const schema = await openSchema(database, tally());
    await write(log, 'a', ...lifeOf('a', 3));
    await commit(schema, 0, 3);
    expect(await schema.commit(3, [await log.at(2)])).toMatchObject({ position: 3 });
    expect(await contents(schema)).toEqual([upTo(3), 3]);
  });
});

it('applies each event once, though a rebuild ends after a commit has looked up its tables', async () => {
  const database = await freshPostgres();
  const projection = tally();
  const [live, next] = await liveAndNext(database, projection);
  await write(log, 'a', ...lifeOf('a', 4));
  await commit(live, 0, 2);
  let committing, swap;
  await database.transaction().execute(async (tx) => {
    await sql`lock table ${sql.id(`wakeline_${projection.name}`, 'heads')}`.execute(tx);
    committing = commit(live, 2, 4);
    const waiting = sql`select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
    await until(async () => (await waiting.execute(database)).rows.length > 0);
    swap = next.replace(live, log);
    await until(async () => !(await next.readCheckpoint()));
  });
  expect([(await committing).position, await swap]).toEqual([4, true]);
  expect(await contents(live)).toEqual([upTo(4), 4]);
});

it('commits no row under the lock if a writer without it has moved the checkpoint meanwhile', async () => {
  const database = await freshPostgres();
  const projection = tally(() => schema.tables.updateTable('checkpoint').set({ position: 1 }).execute());
  const schema = await openSchema(database, projection);
  await write(log, 'a', ...lifeOf('a', 2));
  await expect(commit(schema, 0, 2)).rejects.toThrow('moved by another process');
  expect(await contents(schema)).toEqual([[], 1]);
});

it('returns digests that match their checkpoint, though a rebuild ends while it reads them', async () => {
  const database = await freshPostgres();
  const projection = tally();
  const [live, next] = await liveAndNext(database, projection);
  await write(log, 'a', ...lifeOf('a', 10));
  await commit(live, 0, 10);
  let swap;
  projection.digests = async (db) => {
    swap ??= next.replace(live, log);
    await until(async () => !(await next.readCheckpoint()));
    return { rows: await db.selectFrom('seen').select('position').orderBy('position').execute() };
  };
  const page = await live.readDigests({ after: '' });
  expect([await swap, page.position, page.rows.map(({ position }) => position)]).toEqual([true, 10, upTo(10)]);
});

it('has no checkpoint when its schema is swapped in while it looks for one', async () => {
  const database = await freshPostgres();
  const projection = tally();
  const [live, next] = await liveAndNext(database, projection);
  let swapped;
  const swapping = database.withPlugin({
    transformQuery: ({ node }) => node,
    transformResult: async ({ result }) => {
      swapped ??= await next.replace(live, log);
      return result;
    },
  });
  const onlooker = new ViewSchema(swapping, projection, `wakeline_${projection.name}_next`);
  expect(await onlooker.readCheckpoint()).toBeUndefined();
  expect(swapped).toBe(true);
});
