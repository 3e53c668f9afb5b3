import type { Link } from '@wakeline/log';
import type { KindProjection, RowCache, TransactionWork } from '../projection.js';
import type { RowWriter } from '../schema/table-writer.js';
import { rowDigest, type RowWithId } from './digests.js';

type AnyRow = RowWithId & Record<string, unknown>;

/** The projection of any kind, whatever its tables are. */
export type AnyKindProjection = Pick<KindProjection<never>, 'name' | 'kinds' | 'begin'>;

const NO_CACHE = { get: () => undefined, set: () => undefined } as unknown as RowCache;

/**
 * Works out from the log which digest each entity's rows should have, so that `wakeline verify` can check a stored
 * view. It runs the view's own projection, and stands in for the tables that the projection writes to.
 */
export class ExpectedRows implements RowWriter<Record<string, AnyRow>> {
  /** The rows that were inserted with a key, by table and key. The projection may read these back, or replace them. */
  private readonly keyedRows = new Map<string, Map<unknown, AnyRow>>();
  /** The sum of the rows' digests, by entity and table. A row with no key is not kept, but only added here. */
  private readonly digestSums = new Map<string, Record<string, bigint>>();
  private work: TransactionWork | undefined;

  constructor(readonly projection: AnyKindProjection) {}

  /** Takes the log's next events, and ignores the events of other kinds. */
  async apply(links: readonly Link[]): Promise<void> {
    const linksOfKind = links.filter(({ kind }) => kind === this.projection.kinds[0]);
    if (linksOfKind.length === 0) return;
    this.work ??= this.projection.begin(this as unknown as RowWriter<never>, NO_CACHE);
    await this.work.apply(linksOfKind);
  }

  /** Writes the rows that the projection holds back until its transaction ends. Call it before `digestOf`. */
  async commit(): Promise<void> {
    await this.work?.finish?.();
    this.work = undefined;
  }

  /** It is undefined for an entity that should have no row. */
  digestOf(id: string): string | undefined {
    const tableSums = Object.values(this.digestSums.get(id) ?? {});
    if (tableSums.length === 0) return undefined;
    return tableSums.reduce((total, sum) => total + sum, 0n).toString(16);
  }

  insert(table: string, rows: readonly AnyRow[], key?: string): Promise<void> {
    const rowsByKey = this.keyedRows.get(table) ?? new Map<unknown, AnyRow>();
    this.keyedRows.set(table, rowsByKey);
    for (const row of rows) {
      if (key !== undefined) {
        const replaced = rowsByKey.get(row[key]);
        if (replaced) this.addDigest(table, replaced.id, -rowDigest(table, replaced));
        rowsByKey.set(row[key], row);
      }
      this.addDigest(table, row.id, rowDigest(table, row));
    }
    return Promise.resolve();
  }

  find(table: string, _key: string, values: Iterable<string>): Promise<AnyRow[]> {
    const rowsByKey = this.keyedRows.get(table);
    const rows = [...new Set(values)].flatMap((value) => rowsByKey?.get(value) ?? []);
    return Promise.resolve(rows);
  }

  deleteRowsOf(table: string, ids: readonly string[]): Promise<void> {
    for (const id of ids) {
      delete this.digestSums.get(id)?.[table];
      this.keyedRows.get(table)?.delete(id);
    }
    return Promise.resolve();
  }

  private addDigest(table: string, id: string, digest: bigint): void {
    const sums = this.digestSums.get(id) ?? {};
    sums[table] = (sums[table] ?? 0n) + digest;
    this.digestSums.set(id, sums);
  }
}
