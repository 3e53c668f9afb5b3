import type { Link } from '@wakeline/log';
import { rowDigest, type EntityRow } from './digests.js';
import type { Kept, KindProjection, Work } from './projection.js';
import type { RowWriter } from './writer.js';

type AnyTables = Record<string, EntityRow & Record<string, unknown>>;

/** The view of any kind. */
export type AnyKindProjection = Pick<KindProjection<never>, 'name' | 'kinds' | 'begin'>;

const NOTHING_KEPT = { get: () => undefined, set: () => undefined } as unknown as Kept;

/** Runs the view of a kind on tables in memory, to work out the digest that each entity's rows should have. */
export class ExpectedRows implements RowWriter<AnyTables> {
  /** By table, the rows that can be read back and replaced, by their keys. */
  private readonly keyed = new Map<string, Map<unknown, AnyTables[string]>>();
  /** By entity, the sum of its rows' digests in each table. Rows with no key are not kept, only summed. */
  private readonly sums = new Map<string, Record<string, bigint>>();
  private work: Work | undefined;

  constructor(readonly projection: AnyKindProjection) {}

  async apply(links: readonly Link[]): Promise<void> {
    const own = links.filter(({ kind }) => kind === this.projection.kinds[0]);
    if (own.length === 0) return;
    this.work ??= this.projection.begin(this as unknown as RowWriter<never>, NOTHING_KEPT);
    await this.work.apply(own);
  }

  /** Writes the rows that the view holds back until its transaction ends. Call it before `digestOf`. */
  async commit(): Promise<void> {
    await this.work?.finish?.();
    this.work = undefined;
  }

  digestOf(id: string): string {
    return Object.values(this.sums.get(id) ?? {})
      .reduce((total, sum) => total + sum, 0n)
      .toString(16);
  }

  insert(table: string, rows: readonly AnyTables[string][], key?: string): Promise<void> {
    const known = this.keyed.get(table) ?? new Map<unknown, AnyTables[string]>();
    this.keyed.set(table, known);
    for (const row of rows) {
      const replaced = key === undefined ? undefined : known.get(row[key]);
      if (replaced) this.add(table, replaced.id, -rowDigest(table, replaced));
      if (key !== undefined) known.set(row[key], row);
      this.add(table, row.id, rowDigest(table, row));
    }
    return Promise.resolve();
  }

  find(table: string, _key: string, values: Iterable<string>): Promise<AnyTables[string][]> {
    return Promise.resolve([...new Set(values)].flatMap((value) => this.keyed.get(table)?.get(value) ?? []));
  }

  deleteOf(table: string, ids: readonly string[]): Promise<void> {
    for (const id of ids) delete this.sums.get(id)?.[table];
    return Promise.resolve();
  }

  private add(table: string, id: string, digest: bigint): void {
    const sums = this.sums.get(id) ?? {};
    sums[table] = (sums[table] ?? 0n) + digest;
    this.sums.set(id, sums);
  }
}
