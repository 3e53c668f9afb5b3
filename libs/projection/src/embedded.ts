import { rm } from 'node:fs/promises';
import { Worker } from 'node:worker_threads';
import { Mutex } from 'async-mutex';
import { Kysely, PostgresDialect, sql, type PostgresPool, type PostgresPoolClient } from 'kysely';
import type { Database } from './database.js';
import type { EmbeddedReply, EmbeddedRequest } from './embedded-worker.js';

export interface EmbeddedOptions {
  /** Called before a folder that won't open is deleted. The log can always fill it again. */
  onDiscard?(error: unknown): void;
  worker?: URL | string;
}

const embedded = new WeakSet<Database>();

/** Opens PGlite on a folder. Its queries block their thread, so it gets its own. */
export async function openEmbedded(dir: string, options: EmbeddedOptions = {}): Promise<Database> {
  const { worker = new URL('./embedded-worker.js', import.meta.url) } = options;
  const pool = await openPool(dir, worker).catch(async (error: unknown) => {
    options.onDiscard?.(error);
    await rm(dir, { recursive: true, force: true });
    return openPool(dir, worker);
  });
  const database = new Kysely({ dialect: new PostgresDialect({ pool }) });
  // Kysely ends only a pool that it has used.
  await sql`select`.execute(database);
  embedded.add(database);
  return database;
}

export function isEmbedded(database: Database): boolean {
  return embedded.has(database);
}

async function openPool(dir: string, file: URL | string): Promise<PostgresPool> {
  const worker = new Worker(file, { workerData: dir });
  let answer: (reply: EmbeddedReply) => void = () => undefined;
  let dead: EmbeddedReply | undefined;
  worker.on('message', (reply: EmbeddedReply) => answer(reply));
  worker.on('error', (error: Error) => answer((dead = { error: error.message })));
  worker.on('exit', () => answer((dead ??= { error: 'The embedded database has stopped' })));

  async function ask(request: EmbeddedRequest): Promise<unknown[]> {
    worker.postMessage(request);
    const reply = dead ?? (await new Promise<EmbeddedReply>((resolve) => (answer = resolve)));
    if ('error' in reply) throw Object.assign(new Error(reply.error), { code: reply.code });
    return reply.rows;
  }

  try {
    await ask({ sql: 'select count(*) from pg_class', parameters: [] });
  } catch (error) {
    await worker.terminate();
    throw error;
  }

  // PGlite is one connection. A transaction keeps it from its beginning to its end.
  const connection = new Mutex();
  let release = (): void => undefined;
  const client = {
    query: async (sql: string, parameters: unknown[]) => ({ rows: await ask({ sql, parameters }) }),
    release: () => release(),
  } as unknown as PostgresPoolClient;
  return {
    async connect() {
      release = await connection.acquire();
      return client;
    },
    end: () => connection.runExclusive(() => ask('close').finally(() => worker.terminate())).then(() => undefined),
  };
}
