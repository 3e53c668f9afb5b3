import type { CommitLineage } from '@wakeline/domain';
import type { EntityTables } from '@wakeline/projection';

/** The columns that the rows of items and of bundles share. */
export interface PartRow {
  /**
   * The board's id, a space, and the bundle's number or the item's key. An item's own id won't do, as it can be used
   * again.
   */
  name: string;
  /** The board's id. */
  id: string;
  /** The board's revision at which the item or the bundle was added. */
  key: number;
  /** It is false once the board's state no longer has the item or the bundle. */
  open: boolean;
  json: string;
}

/** The tables of the view of boards, besides the table of the boards themselves. */
export interface CollectionTables {
  /** `brief` is the item's JSON without its long texts. */
  items: PartRow & { item: string; unblocker: boolean; state: string; agent: string | null; brief: string };
  bundles: PartRow;
  /** Leads from each commit that the bundler made to the names of its bundle and its item. */
  commits: { id: string; commit: string; bundle: string; item: string; json: string };
}

export type BoardTables = EntityTables & CollectionTables;

/** The JSON in a row of `commits`. */
export type StoredLineage = Omit<CommitLineage, 'commit' | 'title' | 'bundle'>;
