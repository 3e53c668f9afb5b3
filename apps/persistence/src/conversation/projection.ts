import {
  searchableCapabilitiesOf,
  conversation,
  CONVERSATION_LIMITS,
  isError,
  messagesAddedBy,
  conversationStateOf,
  turnsEndedBy,
} from '@wakeline/domain';
import type { TextOrBlob, ConversationChange, ConversationRecord } from '@wakeline/domain';
import type { BlobStore, Link } from '@wakeline/log';
import { entityProjection, toHashedKey, withCollections } from '@wakeline/projection';
import type { EntityTables, KindProjection, CollectionRow, RowWriter } from '@wakeline/projection';
import { wordsOf, wordsOfLongText } from '../words.js';

export const CONVERSATIONS = conversation.plural;

interface Columns {
  owner: string;
  state: string;
  mode: string;
  pool: string;
  archived: boolean;
  updated_ms: number;
  /** The last day and hour for which the conversation has counted model tokens, each with its count, for budgets. */
  day: string;
  day_tokens: number;
  hour: string;
  hour_tokens: number;
  /** The words of the title and the tags, each after a space. */
  words: string;
}

interface CollectionTables {
  messages: CollectionRow & { words: string };
  /** A row for each time that a turn ended. A turn that was retried has several. */
  turns: CollectionRow;
}

export type ConversationTables = EntityTables<Columns> & CollectionTables;

/** An event ends at most this many turns, so each revision gets this many keys in `turns`. */
const MAX_TURNS_PER_EVENT = 64;

/**
 * The tag by which a capability is searched for. It is padded to be longer than any tag of a user's, so the two never
 * collide.
 */
export const capabilityTag = (name: string): string => 'capability'.padEnd(CONVERSATION_LIMITS.tagChars) + name;

const conversationRows = entityProjection<ConversationRecord, Columns>({
  kind: conversation,
  version: 3,
  columns: `owner text collate "C" not null, state text not null, mode text not null, pool text not null,
    archived boolean not null, updated_ms bigint not null, day text not null, day_tokens bigint not null,
    hour text not null, hour_tokens bigint not null, words text not null`,
  columnsOf: (record) => ({
    owner: toHashedKey(record.owner),
    state: conversationStateOf(record),
    mode: record.mode,
    pool: record.pool,
    archived: record.archived,
    updated_ms: Date.parse(record.updatedAt),
    day: record.today.day,
    day_tokens: record.today.tokens,
    hour: record.thisHour.hour,
    hour_tokens: record.thisHour.tokens,
    words: ['', ...wordsOf([record.title, ...record.tags].join(' '))].join(' '),
  }),
  indexes: [
    'create index on entities (updated_ms, id)',
    'create index on entities (owner, updated_ms, id)',
    'create index on entities (owner, day)',
    "create index on entities (pool, updated_ms, id) where state = 'waiting'",
  ],
  tagsOf: (record) => [...record.tags, ...searchableCapabilitiesOf(record).map(capabilityTag)],
});

/**
 * The view of conversations: a row for each conversation, each message and each turn. Blobs are read only to index
 * their words.
 */
export function conversationProjection(blobs: Pick<BlobStore, 'getText'>): KindProjection<ConversationTables> {
  const collectionColumns = 'id text collate "C", key bigint, json text not null, primary key (id, key)';
  return withCollections<EntityTables<Columns>, ConversationTables>(conversationRows, {
    tables: [
      `create table messages (${collectionColumns}, words tsvector not null)`,
      `create table turns (${collectionColumns})`,
    ],
    indexes: ['create index on messages using gin (words)', 'analyze messages'],
    apply: (tables, links) => applyToCollections(tables, blobs, links),
  });
}

/** Writes the rows of messages and turns. Each link is one event, with its entity's id and its parsed change. */
async function applyToCollections(
  tables: RowWriter<ConversationTables>,
  blobs: Pick<BlobStore, 'getText'>,
  links: readonly Link[],
): Promise<void> {
  const rows: { [Name in keyof CollectionTables]: CollectionTables[Name][] } = { messages: [], turns: [] };
  for (const { id, change, event } of links) {
    for (const message of messagesAddedBy(change as ConversationChange, event)) {
      const text = await readText(blobs, id, message.text);
      const words = await wordsOfLongText(text);
      rows.messages.push({ id, key: message.index, json: JSON.stringify(message), words: words.join(' ') });
    }
    for (const [index, turn] of turnsEndedBy(change as ConversationChange, event).entries()) {
      rows.turns.push({ id, key: event.revision * MAX_TURNS_PER_EVENT + index, json: JSON.stringify(turn) });
    }
  }
  const deleted = links.filter(({ change }) => change.name === conversation.erasure.tombstone).map(({ id }) => id);
  for (const table of ['messages', 'turns'] as const) {
    await tables.insert(table, rows[table]);
    await tables.deleteRowsOf(table, deleted);
  }
}

async function readText(blobs: Pick<BlobStore, 'getText'>, id: string, content: TextOrBlob): Promise<string> {
  if (typeof content === 'string') return content;
  try {
    return await blobs.getText(conversation.name, id, content);
  } catch (error) {
    // A missing blob must not stall the view. It is being erased, or else `wakeline verify` reports it.
    if (isError(error, 'LOAD_FAILED')) return '';
    throw error;
  }
}
