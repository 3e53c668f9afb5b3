import { EventEmitter } from 'node:events';
import { rm, statfs } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Mutex } from 'async-mutex';
import { Kysely, PostgresDialect, sql, type PostgresPool, type PostgresPoolClient } from 'kysely';
import type { Database } from './database.js';
import { EmbeddedThread } from './embedded-thread.js';
import { isDamagedFile } from './errors.js';

const MIB = 1024 * 1024;

/**
 * With less room than this, a database may fail to open though it is intact. It is then not opened, so that it is not
 * discarded.
 */
const MIN_FREE_BYTES = 32 * MIB;

/**
 * This query fails if the file of any table or index is gone, which Postgres would notice only when a query came to it.
 * `relpersistence = 'p'` selects the permanent relations.
 */
const CHECK_FILES = `select count(pg_stat_file(pg_relation_filepath(oid))) from pg_class where relpersistence = 'p'`;

export interface EmbeddedOptions {
  /** Called before a damaged folder is deleted. The views are then filled again from the log. */
  onDiscard?(error: unknown): void;
  /** The built file of `embedded-worker.ts`. By default it is beside the bundle that this code is in. */
  worker?: URL | string;
}

const pools = new WeakMap<Database, EmbeddedPool>();

/**
 * Opens PGlite, an embedded Postgres, on a folder, so that `wakeline dev` needs no database server. A folder that is
 * damaged is deleted and created afresh, since views can always be rebuilt from the log.
 */
export async function openEmbedded(dir: string, options: EmbeddedOptions = {}): Promise<Database> {
  const pool = new EmbeddedPool(dir, options);
  const database = new Kysely({ dialect: new PostgresDialect({ pool }) });
  // A first query opens the database. Without one, Kysely would also never close the pool.
  await sql`select`.execute(database);
  pools.set(database, pool);
  return database;
}

export function isEmbedded(database: Database): boolean {
  return pools.has(database);
}

/**
 * For an embedded database, an emitter of `reopened`, after which it may lack its last commits, or all of its tables.
 */
export function embeddedEventsOf(database: Database): EventEmitter<{ reopened: [] }> | undefined {
  return pools.get(database);
}

/**
 * Offers Kysely PGlite's one connection as a pool. If PGlite crashes or finds its files damaged, the next call of
 * `connect` opens it again.
 */
class EmbeddedPool extends EventEmitter<{ reopened: [] }> implements PostgresPool {
  /** A transaction keeps the connection from its beginning to its end. */
  private readonly connectionLock = new Mutex();
  private thread: EmbeddedThread | undefined;
  /** The error that showed the files to be damaged, until the folder has been discarded. */
  private damage: unknown;

  constructor(
    private readonly dir: string,
    private readonly options: EmbeddedOptions,
  ) {
    super();
    this.setMaxListeners(0);
  }

  async connect(): Promise<PostgresPoolClient> {
    const release = await this.connectionLock.acquire();
    try {
      const thread = this.thread ?? (await this.reopen());
      const query = async (text: string, parameters: unknown[]): Promise<object> => ({
        rows: await this.runQuery(thread, text, parameters),
      });
      return { query, release } as unknown as PostgresPoolClient;
    } catch (error) {
      release();
      throw error;
    }
  }

  end(): Promise<void> {
    return this.connectionLock.runExclusive(() => this.thread?.close());
  }

  private async runQuery(thread: EmbeddedThread, text: string, parameters: unknown[]): Promise<unknown[]> {
    try {
      return await thread.query(text, parameters);
    } catch (error) {
      const isDamaged = isDamagedFile(error);
      if (isDamaged) this.damage = error;
      if (isDamaged || (error as { isFatal?: boolean }).isFatal) {
        this.thread = undefined;
        await thread.terminate();
      }
      throw error;
    }
  }

  private async reopen(): Promise<EmbeddedThread> {
    const { bavail: freeBlocks, bsize: blockBytes } = await statfs(dirname(this.dir));
    if (freeBlocks * blockBytes < MIN_FREE_BYTES) {
      throw new Error(`The disk of ${this.dir} is full: the views need ${MIN_FREE_BYTES / MIB} MiB free to open`);
    }

    this.thread = this.damage ? await this.discardAndOpen(this.damage) : await this.openOrDiscard();
    this.damage = undefined;
    this.emit('reopened');
    return this.thread;
  }

  private openOrDiscard(): Promise<EmbeddedThread> {
    return this.open().catch((error: unknown) => this.discardAndOpen(error));
  }

  private async discardAndOpen(cause: unknown): Promise<EmbeddedThread> {
    this.options.onDiscard?.(cause);
    await rm(this.dir, { recursive: true, force: true });
    return this.open();
  }

  private async open(): Promise<EmbeddedThread> {
    const workerFile = this.options.worker ?? new URL('./embedded-worker.js', import.meta.url);
    const thread = new EmbeddedThread(this.dir, workerFile);
    try {
      await thread.query(CHECK_FILES);
      return thread;
    } catch (error) {
      await thread.terminate();
      throw error;
    }
  }
}
