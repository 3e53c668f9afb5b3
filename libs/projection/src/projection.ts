import type { SetAside } from '@wakeline/domain';
import type { Link } from '@wakeline/log';
import type { Kysely } from 'kysely';
import type { LRUCache } from 'lru-cache';
import type { RowWriter, Writer } from './writer.js';

/** A read model: tables in a Postgres schema of their own, and how events change them. It has no other effect. */
export interface Projection<Tables> {
  name: string;
  /** Numbers with dots between. When it changes, new tables are filled from the log beside the old. */
  version: string;
  /** The kinds whose events it takes; all of them if left out. */
  kinds?: readonly string[];
  /** The statements that make its tables, with names unqualified. */
  tables: readonly string[];
  /** Indexes that only queries need. They are made once the tables are full, which is much faster. */
  indexes?: readonly string[];
  /** Queries of its tables, by the names under which users' own SQL finds them. */
  sqlViews?: Record<string, string> | undefined;
  /** Whether a commit costs much however few events it has. The view then pauses after each, for twice as long as that took. */
  heavy?: true;
  /** Begins one transaction's work. What it puts in `kept` is there for the next, unless anything else has written meanwhile. */
  begin(tables: Writer<Tables>, kept: Kept): Work;
  /** One page of digests of its rows, for `wakeline verify`. */
  digests?(db: Kysely<Tables>, range: DigestRange, schema: string): Promise<RowDigests>;
}

/** The view of one kind. It can also write its rows to memory, which is how `wakeline verify` knows what they should be. */
export interface KindProjection<Tables> extends Projection<Tables> {
  kinds: readonly [string];
  begin(tables: RowWriter<Tables>, kept: Kept): Work;
}

/** Saves reading rows back. Each is set with its size, and may be dropped at any time. */
export type Kept<Value extends object = object> = Pick<LRUCache<string, Value>, 'get' | 'set'>;

/** A transaction may span many batches, so a row that they all change need be written only once, in `finish`. */
export interface Work {
  apply(links: readonly Link[]): Promise<void>;
  finish?(): Promise<void>;
}

export interface DigestRange {
  after: string;
  through?: string | undefined;
  /** In place of the view's own tables, the end of each entity's chain as the view has it. */
  heads?: boolean | undefined;
}

export interface RowDigests {
  rows: [key: string, digest: string][];
  /** Where the next page begins, unless this is the last. */
  next: string | null;
}

/** What a view answers `wakeline verify`. `position` is the checkpoint that the rows are of. */
export type DigestPage = RowDigests & { position: number; setAside: SetAside[] };
