import { EventEmitter } from 'node:events';
import { rm, statfs } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Mutex } from 'async-mutex';
import { Kysely, PostgresDialect, sql, type PostgresPool, type PostgresPoolClient } from 'kysely';
import { isDamage, type Database } from './database.js';
import { EmbeddedThread } from './embedded-thread.js';

/** With less room than this, a database that won't open may be sound, and so is not deleted. */
const MIN_FREE_BYTES = 32 * 1024 * 1024;

/** It fails if the file of any table or index is gone, which Postgres would notice only when a query came to it. */
const CHECK_FILES = `select count(pg_stat_file(pg_relation_filepath(oid))) from pg_class where relpersistence = 'p'`;

export interface EmbeddedOptions {
  /** Called before a folder that is damaged is deleted. The log fills it again. */
  onDiscard?(error: unknown): void;
  worker?: URL | string;
}

const pools = new WeakMap<Database, EmbeddedPool>();

/** Opens PGlite on a folder. */
export async function openEmbedded(dir: string, options: EmbeddedOptions = {}): Promise<Database> {
  const pool = new EmbeddedPool(dir, options);
  const database = new Kysely({ dialect: new PostgresDialect({ pool }) });
  // This opens it. Kysely also ends only a pool that it has used.
  await sql`select`.execute(database);
  pools.set(database, pool);
  return database;
}

/** For an embedded database, what emits `reopened` when it may have lost its last commits, or all of its tables. */
export function embeddedOf(database: Database): EventEmitter<{ reopened: [] }> | undefined {
  return pools.get(database);
}

/** PGlite's one connection. If PGlite crashes or finds its files damaged, the next to ask for the connection opens it again. */
class EmbeddedPool extends EventEmitter<{ reopened: [] }> implements PostgresPool {
  /** A transaction keeps the connection from its beginning to its end. */
  private readonly turns = new Mutex();
  private thread: EmbeddedThread | undefined;
  private damage: unknown;

  constructor(
    private readonly dir: string,
    private readonly options: EmbeddedOptions,
  ) {
    super();
    this.setMaxListeners(0);
  }

  async connect(): Promise<PostgresPoolClient> {
    const release = await this.turns.acquire();
    try {
      const thread = this.thread ?? (await this.reopen());
      const query = async (text: string, parameters: unknown[]): Promise<object> => ({
        rows: await this.run(thread, text, parameters),
      });
      return { query, release } as unknown as PostgresPoolClient;
    } catch (error) {
      release();
      throw error;
    }
  }

  end(): Promise<void> {
    return this.turns.runExclusive(() => this.thread?.close());
  }

  private async run(thread: EmbeddedThread, text: string, parameters: unknown[]): Promise<unknown[]> {
    try {
      return await thread.query(text, parameters);
    } catch (error) {
      if (isDamage(error)) this.damage = error;
      if (isDamage(error) || (error as { isFatal?: boolean }).isFatal) {
        this.thread = undefined;
        await thread.terminate();
      }
      throw error;
    }
  }

  private async reopen(): Promise<EmbeddedThread> {
    const { bavail, bsize } = await statfs(dirname(this.dir));
    if (bavail * bsize < MIN_FREE_BYTES)
      throw new Error(`The disk of ${this.dir} is full: the views need ${MIN_FREE_BYTES >> 20} MiB free to open`);
    this.thread = this.damage ? await this.openAfresh(this.damage) : await this.openOrDiscard();
    this.damage = undefined;
    this.emit('reopened');
    return this.thread;
  }

  private openOrDiscard(): Promise<EmbeddedThread> {
    return this.open().catch((error: unknown) => this.openAfresh(error));
  }

  private async openAfresh(cause: unknown): Promise<EmbeddedThread> {
    this.options.onDiscard?.(cause);
    await rm(this.dir, { recursive: true, force: true });
    return this.open();
  }

  private async open(): Promise<EmbeddedThread> {
    const thread = new EmbeddedThread(
      this.dir,
      this.options.worker ?? new URL('./embedded-worker.js', import.meta.url),
    );
    try {
      await thread.query(CHECK_FILES);
      return thread;
    } catch (error) {
      await thread.terminate();
      throw error;
    }
  }
}
