import type { Link } from '@wakeline/log';
import type { KindProjection, Projection } from '../projection.js';
import type { RowWriter } from '../schema/table-writer.js';

/** One item of a collection that belongs to an entity, such as one message of a conversation. */
export interface PartRow {
  /** The entity's id. */
  id: string;
  /** Orders the items of one entity. */
  key: number;
  json: string;
}

/** The tables of a kind's collections, and how events change them. */
export interface CollectionsDefinition<Tables> extends Pick<Projection<Tables>, 'tables' | 'indexes' | 'sqlViews'> {
  apply(tables: RowWriter<Tables>, links: readonly Link[]): Promise<void>;
}

/**
 * Extends the projection of a kind with tables for its entities' collections: lists, such as a conversation's messages,
 * that are too long for an entity's state. Both are written in the same transaction.
 */
export function withParts<BaseTables, Tables extends BaseTables>(
  entities: KindProjection<BaseTables>,
  collections: CollectionsDefinition<Tables>,
): KindProjection<Tables> {
  const base = entities as unknown as KindProjection<Tables>;
  return {
    ...base,
    tables: [...base.tables, ...collections.tables],
    indexes: [...(base.indexes ?? []), ...(collections.indexes ?? [])],
    sqlViews: collections.sqlViews,
    begin(tables, cache) {
      const baseWork = base.begin(tables, cache);
      return {
        async apply(links) {
          await baseWork.apply(links);
          await collections.apply(tables, links);
        },
        async finish() {
          await baseWork.finish?.();
        },
      };
    },
  };
}
