import { join } from 'node:path';
import type { Log } from '@wakeline/log';
import { openEmbedded, openPostgres, Runner, type Database, type Projection } from '@wakeline/projection';
import { dataWithEmptyViews, EMBEDDED_WORKER } from './embedded.js';
import { newDatabase } from './postgres.js';
import { defer } from './scope.js';

function closeWhenFileEnds(database: Database): Database {
  defer(() => database.destroy());
  return database;
}

/** Opens an empty database on the test run's Postgres. */
export const freshPostgres = async (): Promise<Database> =>
  closeWhenFileEnds(openPostgres(await newDatabase(), () => undefined));

/** For `describe.each`: the two databases that views run on. Every projection must behave the same on both. */
export const DATABASES: [string, () => Promise<Database>][] = [
  ['Postgres', freshPostgres],
  [
    'PGlite',
    async () =>
      closeWhenFileEnds(await openEmbedded(join(await dataWithEmptyViews(), 'views'), { worker: EMBEDDED_WORKER })),
  ],
];

/** Runs a projection of the log into the database, with no logging, until the test file ends. */
export function run<Tables>(projection: Projection<Tables>, database: Database, log: Log): Runner<Tables> {
  const runner = new Runner(projection, database, log, { warn: () => undefined, error: () => undefined });
  defer(() => runner.stop());
  return runner;
}
