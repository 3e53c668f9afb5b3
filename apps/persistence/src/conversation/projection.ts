import {
  abilitiesOf,
  conversation,
  CONVERSATION_LIMITS,
  isError,
  messagesOf,
  stateOf,
  turnsOf,
} from '@wakeline/domain';
import type { Content, ConversationChange, ConversationRecord } from '@wakeline/domain';
import type { BlobStore } from '@wakeline/log';
import { entityProjection, hashTag, withParts } from '@wakeline/projection';
import type { EntityTables, KindProjection, PartRow, RowWriter, Work } from '@wakeline/projection';
import { wordsOf, wordsOfLongText } from '../words.js';

export const CONVERSATIONS = conversation.plural;

interface Columns {
  owner: string;
  state: string;
  mode: string;
  pool: string;
  archived: boolean;
  updated_ms: number;
  day: string;
  day_tokens: number;
  hour: string;
  hour_tokens: number;
  /** The words of the title and the tags, each after a space. */
  words: string;
}

interface PartTables {
  messages: PartRow & { words: string };
  /** A row for each time that a turn ended. A turn that was retried has several. */
  turns: PartRow;
}

export type ConversationTables = EntityTables<Columns> & PartTables;

/** An event ends at most this many turns. */
const MAX_TURNS_PER_EVENT = 64;

/**
 * The tag by which a capability is searched for. It is padded to be longer than any tag of a user's, so the two never
 * collide.
 */
export const abilityTag = (name: string): string => 'capability'.padEnd(CONVERSATION_LIMITS.tagChars) + name;

const summaries = entityProjection<ConversationRecord, Columns>({
  kind: conversation,
  version: 3,
  columns: `owner text collate "C" not null, state text not null, mode text not null, pool text not null,
    archived boolean not null, updated_ms bigint not null, day text not null, day_tokens bigint not null,
    hour text not null, hour_tokens bigint not null, words text not null`,
  columnsOf: (record) => ({
    owner: hashTag(record.owner),
    state: stateOf(record),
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
  tagsOf: (record) => [...record.tags, ...abilitiesOf(record).map(abilityTag)],
});

/**
 * The view of conversations: a row for each conversation, each message and each turn. Blobs are read only to index
 * their words.
 */
export function conversations(blobs: Pick<BlobStore, 'text'>): KindProjection<ConversationTables> {
  const partColumns = 'id text collate "C", key bigint, json text not null, primary key (id, key)';
  return withParts<EntityTables<Columns>, ConversationTables>(summaries, {
    tables: [`create table messages (${partColumns}, words tsvector not null)`, `create table turns (${partColumns})`],
    indexes: ['create index on messages using gin (words)', 'analyze messages'],
    apply: (tables, links) => applyParts(tables, blobs, links),
  });
}

async function applyParts(
  tables: RowWriter<ConversationTables>,
  blobs: Pick<BlobStore, 'text'>,
  links: Parameters<Work['apply']>[0],
): Promise<void> {
  const rows: { [Name in keyof PartTables]: PartTables[Name][] } = { messages: [], turns: [] };
  for (const { id, change, event } of links) {
    for (const message of messagesOf(change as ConversationChange, event)) {
      const text = await readText(blobs, id, message.text);
      const words = await wordsOfLongText(text);
      rows.messages.push({ id, key: message.index, json: JSON.stringify(message), words: words.join(' ') });
    }
    for (const [index, turn] of turnsOf(change as ConversationChange, event).entries())
      rows.turns.push({ id, key: event.revision * MAX_TURNS_PER_EVENT + index, json: JSON.stringify(turn) });
  }
  const deleted = links.filter(({ change }) => change.name === conversation.erasure.tombstone).map(({ id }) => id);
  for (const table of ['messages', 'turns'] as const) {
    await tables.insert(table, rows[table]);
    await tables.deleteOf(table, deleted);
  }
}

async function readText(blobs: Pick<BlobStore, 'text'>, id: string, content: Content): Promise<string> {
  if (typeof content === 'string') return content;
  try {
    return await blobs.text(conversation.name, id, content);
  } catch (error) {
    // A missing blob must not stall the view. It is being erased, or else `wakeline verify` reports it.
    if (isError(error, 'LOAD_FAILED')) return '';
    throw error;
  }
}
