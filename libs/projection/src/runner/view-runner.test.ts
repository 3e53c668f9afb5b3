import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  defer,
  emptyLog,
  lifeOf,
  newDatabase,
  openLog,
  query,
  startNats,
  until,
  write,
  writeAs,
  EMBEDDED_WORKER,
  dataWithEmptyViews,
} from '@testing';
import { DATABASES, run } from '@testing/databases';
import { tally, upTo } from '@testing/tally';
import { logSubject } from '@wakeline/log';
import { sql } from 'kysely';
import { openEmbedded, openPostgres } from '../index.js';

let log;
beforeAll(async () => (log = await openLog(await startNats())));
beforeEach(() => emptyLog(log));

const rows = (runner, position) =>
  runner.read(position, (db) => db.selectFrom('seen').selectAll().orderBy('position').execute());
const positions = async (runner, position) => (await rows(runner, position)).map((row) => row.position);

describe.each(DATABASES)('on %s', (_, open) => {
  let database, runners;
  beforeAll(async () => (database = await open()));
  beforeEach(() => (runners = []));
  afterEach(() => Promise.all(runners.map((runner) => runner.stop())));

  function start(projection) {
    const runner = run(projection, database, log);
    runners.push(runner);
    return runner;
  }

  it('resumes from its checkpoint, and answers nothing from before the end of the log', async () => {
    const projection = tally();
    const first = start(projection);
    expect(await positions(first, await write(log, 'a', ...lifeOf('a', 11)))).toEqual(upTo(11));
    await first.stop();
    await write(log, 'b', ...lifeOf('b', 89));
    const second = start(projection);
    expect(await positions(second)).toEqual(upTo(100));
    expect(second.position).toBe(100);
  });

  it('keeps no row of a batch that fails, and applies it once later', async () => {
    let failures = 2;
    await write(log, 'a', ...lifeOf('a', 20));
    const runner = start(tally(async () => failures-- > 0 && Promise.reject(new Error('the disk is full'))));
    expect(await positions(runner, 20)).toEqual(upTo(20));
    expect(failures).toBeLessThan(0);
  });

  it('applies each event once when several replicas run', async () => {
    const projection = tally();
    const replicas = [start(projection), start(projection), start(projection)];
    await Promise.all(upTo(10).map((index) => write(log, `a${index}`, ...lifeOf('a', 50))));
    for (const replica of replicas) expect(await positions(replica, 500)).toEqual(upTo(500));
  });

  it('takes a batch of more than 65,535 values, with numbers past 32 bits', async () => {
    const many = upTo(40_000).map((index) => ({ position: 2 ** 40 + index, id: 'x' }));
    const runner = start(tally((tables) => tables.insert('seen', many)));
    expect((await rows(runner, await write(log, 'a', ...lifeOf('a', 1)))).slice(1)).toEqual(many);
  });

  it('quarantines the entity of an invalid message, and no other entity', async () => {
    const runner = start(tally());
    await write(log, 'bad', ...lifeOf('bad', 1));
    await log.js.publish(logSubject('agent', 'bad'), Uint8Array.of(0, 255));
    await log.js.publish(`wakeline.log.${'é'.repeat(900)}`, 'x');
    await write(log, 'bad', ...lifeOf('bad', 1));
    expect(await positions(runner, await write(log, 'good', ...lifeOf('good', 2)))).toEqual([1, 5, 6]);
    await expect(runner.assertEntityIsReadable('agent', 'bad')).rejects.toThrow(/is quarantined.*position 2/);
    await expect(runner.assertEntityIsReadable('agent', 'good')).resolves.toBeUndefined();
    expect([(await runner.status()).quarantinedCount, runner.unready]).toEqual([2, undefined]);
  });

  it('keeps a quarantine while it may have skipped more messages than it lists', async () => {
    const runner = start(tally());
    const subject = logSubject('agent', 'bad');
    await write(log, 'bad', ...lifeOf('bad', 1));
    for (let count = 0; count < 101; count++) await log.js.publish(subject, 'x');
    const removals = upTo(100).map((index) => ['removed', { position: index + 1, subject, sha256: '', size: 1 }]);
    await rows(runner, await writeAs('system', log, 'main', ...removals));
    await expect(runner.assertEntityIsReadable('agent', 'bad')).rejects.toThrow(/more than 100.*wakeline rebuild/);
  });

  it('stalls visibly at an event of a newer release', async () => {
    await write(log, 'a', ...lifeOf('a', 2), ['teleported', {}]);
    await write(log, 'b', ...lifeOf('b', 1));
    const runner = start(tally());
    await expect(positions(runner, 4)).rejects.toMatchObject({ code: 'unavailable', reason: 'projection_stalled' });
    expect(runner.unready).toMatch(/position 3 has the type wakeline.agent.teleported.v1/);
    expect(await positions(runner)).toEqual([1, 2]);
  });

  it.each([3, 10, 15])('notices that the log was replaced by one of %i events', async (events) => {
    const projection = tally();
    const running = start(tally());
    const stopped = start(projection);
    await write(log, 'old', ...lifeOf('old', 10));
    await Promise.all([rows(running, 10), rows(stopped, 10)]);
    await stopped.stop();
    await emptyLog(log);
    await write(log, 'new', ...lifeOf('new', events));
    for (const runner of [running, start(projection)]) {
      expect(await rows(runner, events)).toEqual(upTo(events).map((position) => ({ position, id: 'new' })));
      await expect(rows(runner, events + 1)).rejects.toMatchObject({ code: 'conflict', reason: 'log_replaced' });
    }
  });

  const rebuilt = (runner) => until(async () => !(await runner.status()).rebuild);
  const labelled = (projection, version) => ({
    ...projection,
    version,
    begin: (tables) => ({
      apply: (links) =>
        tables.insert(
          'seen',
          links.map(({ head }) => ({ position: head.position, id: version })),
        ),
    }),
  });
  const labels = async (runner, position) => [...new Set((await rows(runner, position)).map(({ id }) => id))];

  it('rebuilds beside the old tables under load, while queries answer and never go back', async () => {
    const projection = tally();
    const runner = start(projection);
    const replica = start(projection);
    await Promise.all(upTo(20).map((index) => write(log, `a${index}`, ...lifeOf('a', 100))));
    await runner.read(2000, (db) => db.updateTable('seen').set({ id: 'edited' }).execute());
    let isWriting = true;
    let end = 2000;
    // How many rows the last query saw. It becomes NaN for good if a query goes back in time, or sees a gap.
    let seen = 0;
    const load = (async () => {
      for (let index = 0; isWriting; index++) end = await write(log, `b${index}`, ...lifeOf('b', 1));
    })();
    await runner.rebuild();
    await until(async () => {
      const now = await positions(seen % 2 ? runner : replica);
      if (now.length < seen || now.at(-1) !== now.length) seen = NaN;
      else if (!Number.isNaN(seen)) seen = now.length;
      return !(await runner.status()).rebuild;
    });
    isWriting = false;
    await load;
    expect(seen).toBeGreaterThanOrEqual(2000);
    expect(await positions(replica, end)).toEqual(upTo(end));
    expect(await labels(runner, end)).not.toContain('edited');
  });

  it('resumes a rebuild that was interrupted', async () => {
    let isBroken = false;
    const projection = tally(async () => isBroken && Promise.reject(new Error('killed')));
    const first = start(projection);
    await first.read(await write(log, 'a', ...lifeOf('a', 10)), (db) => db.deleteFrom('seen').execute());
    isBroken = true;
    expect((await first.rebuild()).rebuild).toEqual({ position: 0, of: 10 });
    await first.stop();
    isBroken = false;
    const second = start(projection);
    await rebuilt(second);
    expect(await positions(second)).toEqual(upTo(10));
  });

  it('rebuilds by itself when its version changes, and the older release does not undo that', async () => {
    const projection = tally();
    const older = start(labelled(projection, '9'));
    expect(await labels(older, await write(log, 'a', ...lifeOf('a', 5)))).toEqual(['9']);
    const newer = start(labelled(projection, '10'));
    await until(async () => (await labels(newer)).join() === '10');
    const end = await write(log, 'b', ...lifeOf('b', 5));
    expect([await labels(older, end), await labels(newer, end), (await older.status()).rebuild]).toEqual([
      ['10'],
      ['10'],
      null,
    ]);

    // A rollback: nobody keeps the newer tables caught up any more.
    await newer.stop();
    await write(log, 'c', ...lifeOf('c', 1));
    await until(async () => (await labels(older)).join() === '9');
    expect(await positions(older, 11)).toEqual(upTo(11));
  });
});

describe('with several replicas on Postgres', () => {
  const replicas = async (...projections) => {
    const url = await newDatabase();
    const runners = projections.map((projection) => {
      const database = openPostgres(url, () => {});
      defer(() => database.destroy());
      return run(projection, database, log);
    });
    return { url, runners };
  };
  const writers = (runners) => runners.filter(({ isWriter }) => isWriter);

  it('has one writer, and another replica takes over when that writer stops', async () => {
    const projection = tally();
    const { runners } = await replicas(projection, projection, projection);
    for (let end = 10; runners.length > 0; end += 10) {
      await write(log, `a${end}`, ...lifeOf('a', 10));
      for (const runner of runners) expect(await until(() => positions(runner, end))).toEqual(upTo(end));
      expect(writers(runners)).toHaveLength(1);
      const [writer] = writers(runners);
      runners.splice(runners.indexOf(writer), 1);
      await writer.stop();
    }
  });

  it('is neither ready nor the writer while Postgres is down, even with a quiet log', async () => {
    const { url, runners } = await replicas(tally());
    const [runner] = runners;
    const name = new URL(url).pathname.slice(1);
    const allowConnections = (allowed) =>
      query(process.env.TEST_POSTGRES_URL, `alter database ${name} allow_connections ${allowed}`);
    await until(() => runner.isWriter && !runner.unready);
    await allowConnections(false);
    await query(
      process.env.TEST_POSTGRES_URL,
      `select pg_terminate_backend(pid) from pg_stat_activity where datname = '${name}'`,
    );
    await until(() => !runner.isWriter && runner.unready);
    await allowConnections(true);
    await until(() => runner.isWriter && !runner.unready);
    expect(await positions(runner, await write(log, 'a', ...lifeOf('a', 3)))).toEqual(upTo(3));
    await runner.stop();
  });

  it('takes over from a writer that hangs in a transaction while it holds the lock', async () => {
    let thaw;
    const hang = new Promise((resolve) => (thaw = resolve));
    let hasHung = false;
    const projection = tally(async () => {
      if (hasHung) return;
      hasHung = true;
      await hang;
    });
    const { url, runners } = await replicas(projection, projection);
    await write(log, 'a', ...lifeOf('a', 10));
    await until(() => hasHung);
    const [standby] = runners.filter(({ isWriter: writing }) => !writing);
    // What a frozen process leaves: a lease that nobody renews.
    await query(url, `update wakeline_writers.leases set holder = 'frozen'`);
    expect(await until(() => positions(standby, 10))).toEqual(upTo(10));
    thaw();
    const end = await write(log, 'b', ...lifeOf('b', 5));
    for (const runner of runners) expect(await until(() => positions(runner, end))).toEqual(upTo(15));
    await until(() => writers(runners).length === 1);
    await Promise.all(runners.map((runner) => runner.stop()));
  });
});

it('recovers when Postgres ends its connection inside a transaction', async () => {
  const url = await newDatabase();
  const database = openPostgres(url, () => {});
  let kills = 0;
  const runner = run(
    tally(async ({ db }) => {
      if (kills >= 2) return;
      const [{ pid }] = (await sql`select pg_backend_pid() as pid`.execute(db)).rows;
      await query(url, `select pg_terminate_backend(${pid}, 5000)`);
      kills++;
    }),
    database,
    log,
  );
  await write(log, 'a', ...lifeOf('a', 30));
  expect(await until(() => positions(runner, 30))).toEqual(upTo(30));
  expect(kills).toBe(2);
  await runner.stop();
  await database.destroy();
});

it('discards an embedded database that will not open', async () => {
  const dir = join(await dataWithEmptyViews(), 'views');
  for (const name of readdirSync(join(dir, 'global'))) writeFileSync(join(dir, 'global', name), 'damaged');
  const discarded = [];
  const database = await openEmbedded(dir, { worker: EMBEDDED_WORKER, onDiscard: (error) => discarded.push(error) });
  expect([(await sql`select 1 as one`.execute(database)).rows, discarded.length]).toEqual([[{ one: 1 }], 1]);
  await database.destroy();
});
