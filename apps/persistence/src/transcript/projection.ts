import { isPiece, transcript, type PieceRange, type TranscriptChange, type TranscriptRecord } from '@wakeline/domain';
import type { Link } from '@wakeline/log';
import { entityProjection, toHashedKey, withCollections } from '@wakeline/projection';
import type { CollectionRow, EntityTables, RowWriter } from '@wakeline/projection';

/** `owner` is the hash of the owner's name. It is empty once the transcript is deleted. */
type Columns = { owner: string; agent: string | null; created_ms: number };

interface CollectionTables {
  /** The key is the piece's number. */
  pieces: CollectionRow;
  /** A row for each event, whose key is its revision. `json` has the ranges of pieces that make up the batch. */
  batches: CollectionRow & { call: string; batch: number };
}

export type TranscriptTables = EntityTables<Columns> & CollectionTables;

const transcriptRows = entityProjection<TranscriptRecord, Columns>({
  kind: transcript,
  version: 2,
  columns: 'owner text collate "C" not null, agent text, created_ms bigint not null',
  columnsOf: ({ owner, agent, createdAt, erasure }) => ({
    owner: erasure ? '' : toHashedKey(owner),
    agent,
    created_ms: Date.parse(createdAt),
  }),
  indexes: ['', 'owner, ', 'agent, '].map((prefix) => `create index on entities (${prefix}created_ms, id)`),
  tagsOf: () => [],
});

const COLLECTION_COLUMNS = 'id text collate "C", key bigint, json text not null, primary key (id, key)';

/** The view of transcripts: a row for each transcript, for each piece of text, and for each batch of a call. */
export const transcriptProjection = withCollections<EntityTables<Columns>, TranscriptTables>(transcriptRows, {
  tables: [
    `create table pieces (${COLLECTION_COLUMNS})`,
    `create table batches (${COLLECTION_COLUMNS}, call text not null, batch bigint not null)`,
  ],
  indexes: ['create index on batches (call)'],
  apply: applyToCollections,
});

async function applyToCollections(tables: RowWriter<TranscriptTables>, links: readonly Link[]): Promise<void> {
  const rows: { [Name in keyof CollectionTables]: CollectionTables[Name][] } = { pieces: [], batches: [] };
  for (const { id, change, event } of links) {
    const { name, data } = change as TranscriptChange;
    if (name !== 'recorded') continue;

    let nextKey = data.first;
    const ranges = data.segments.map((segment): PieceRange => {
      if (!isPiece(segment)) return segment;
      const key = nextKey++;
      rows.pieces.push({ id, key, json: JSON.stringify(segment) });
      return { from: key, count: 1 };
    });
    rows.batches.push({ id, key: event.revision, call: data.call, batch: data.batch, json: JSON.stringify(ranges) });
  }

  const deleted = links.filter(({ change }) => change.name === transcript.erasure.tombstone).map(({ id }) => id);
  for (const table of ['pieces', 'batches'] as const) {
    await tables.insert(table, rows[table]);
    await tables.deleteRowsOf(table, deleted);
  }
}
