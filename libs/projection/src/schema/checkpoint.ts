import type { Bookmark } from '@wakeline/log';
import type { HeadRow } from './heads-table.js';

/** The one row of a view's `checkpoint` table. It says how far the view has applied the log. */
export interface Checkpoint {
  /** The version of the projection that created the tables. */
  version: string;
  position: number;
  /** The id of the event at `position`, which shows whether the log is still the one that was applied. */
  event_id: string;
  /** Whether the projection's indexes exist yet. They are created after the first backlog. */
  indexed: boolean;
}

export const CREATE_CHECKPOINT_TABLE =
  'create table checkpoint (version text not null, position bigint not null, event_id text not null, indexed boolean not null)';

/** The tables that every view has beside its projection's own. */
export interface BookkeepingTables {
  checkpoint: Checkpoint;
  heads: HeadRow;
}

export function bookmarkOfCheckpoint({ position, event_id: eventId }: Checkpoint): Bookmark {
  return { position, eventId };
}

/** Compares two versions of a projection, such as `3.10` and `3.9`. */
export function isNewerVersion(version: string, other: string): boolean {
  return version.localeCompare(other, 'en', { numeric: true }) > 0;
}
