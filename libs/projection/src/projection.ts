import type { SetAsideSummary } from '@wakeline/domain';
import type { Link } from '@wakeline/log';
import type { Kysely } from 'kysely';
import type { LRUCache } from 'lru-cache';
import type { RowWriter, TableWriter } from './schema/table-writer.js';

/**
 * Defines a view: its tables, which get a Postgres schema of their own, and how events change them.
 * A projection must have no other effect, because the same events are applied again in a retry or a rebuild.
 * A `ViewRunner` runs it.
 */
export interface Projection<Tables> {
  name: string;
  /** Numbers with dots between. When the version changes, new tables are filled from the log beside the old tables. */
  version: string;
  /** The kinds whose events it takes. If this is left out, it takes the events of all kinds. */
  kinds?: readonly string[];
  /** The statements that create its tables, with no schema in their names. */
  tables: readonly string[];
  /**
   * The statements that create the indexes that only queries need. They run once the tables are full, which is much
   * faster.
   */
  indexes?: readonly string[];
  /** SQL views of its tables for users' own queries: each view's name, and its `select`. */
  sqlViews?: Record<string, string> | undefined;
  /**
   * Set this if a commit costs much however few events it has. The view then pauses after each commit, for twice as
   * long as the commit took, up to a short limit.
   */
  hasCostlyCommits?: true;
  /**
   * Begins the work of one transaction. What that work puts in `cache` is there for the next transaction, unless
   * anything else has written to the tables meanwhile.
   */
  begin(tables: TableWriter<Tables>, cache: RowCache): TransactionWork;
  /** One page of digests of its rows, which `wakeline verify` compares with the log. */
  digests?(db: Kysely<Tables>, range: DigestRange, schema: string): Promise<RowDigests>;
}

/**
 * The projection of one kind. It uses only a `RowWriter`, so it can also write its rows to memory, which is how
 * `wakeline verify` knows what the rows should be.
 */
export interface KindProjection<Tables> extends Projection<Tables> {
  kinds: readonly [string];
  begin(tables: RowWriter<Tables>, cache: RowCache): TransactionWork;
}

/**
 * Saves reading back the rows that were just written. Each value is set with its size, and may be evicted at any time.
 */
export type RowCache<Value extends object = object> = Pick<LRUCache<string, Value>, 'get' | 'set'>;

/** What a projection does in one transaction. */
export interface TransactionWork {
  /** Called for each batch of events. A transaction may have many batches. */
  apply(links: readonly Link[]): Promise<void>;
  /** Called before the commit, so that a row which many batches change can be written only once. */
  finish?(): Promise<void>;
}

/** Which page of digests `wakeline verify` wants, by the keys of the rows. */
export interface DigestRange {
  after: string;
  through?: string | undefined;
  /** Asks for the last event that the view has applied of each entity, instead of the projection's own tables. */
  heads?: boolean | undefined;
}

export interface RowDigests {
  rows: [key: string, digest: string][];
  /** The `after` of the next page, or null if this page is the last. */
  next: string | null;
}

/** A view's answer to `wakeline verify`. `position` is the view's checkpoint when the rows were read. */
export type DigestPage = RowDigests & { position: number; setAside: SetAsideSummary[] };
