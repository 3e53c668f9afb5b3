import { join } from 'node:path';
import type { Log } from '@wakeline/log';
import { openEmbedded, openPostgres, Runner, type Database, type Projection } from '@wakeline/projection';
import { dataWithEmptyViews, EMBEDDED_WORKER } from './embedded.js';
import { newDatabase } from './postgres.js';
import { defer } from './scope.js';

function closedLater(database: Database): Database {
  defer(() => database.destroy());
  return database;
}

export const freshPostgres = async (): Promise<Database> =>
  closedLater(openPostgres(await newDatabase(), () => undefined));

/** For `describe.each`: every projection must behave the same on both. */
export const DATABASES: [string, () => Promise<Database>][] = [
  ['Postgres', freshPostgres],
  [
    'PGlite',
    async () => closedLater(await openEmbedded(join(await dataWithEmptyViews(), 'views'), { worker: EMBEDDED_WORKER })),
  ],
];

export function run<Tables>(projection: Projection<Tables>, database: Database, log: Log): Runner<Tables> {
  const runner = new Runner(projection, database, log, { warn: () => undefined, error: () => undefined });
  defer(() => runner.stop());
  return runner;
}
