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
  /** Of the title and the tags, each after a space. */
  words: string;
}

interface PartTables {
  messages: PartRow & { words: string };
  /** The key counts a conversation's endings, since a turn that was retried has several. */
  turns: PartRow;
}

export type ConversationTables = EntityTables<Columns> & PartTables;

/** An event ends at most this many turns. */
const TURNS_AN_EVENT = 64;

/** It is longer than a user's tag can be. */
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

/** A row for each conversation, each of its messages and each of its turns. Blobs are read only for their words. */
export function conversations(blobs: Pick<BlobStore, 'text'>): KindProjection<ConversationTables> {
  const part = 'id text collate "C", key bigint, json text not null, primary key (id, key)';
  return withParts<EntityTables<Columns>, ConversationTables>(summaries, {
    tables: [`create table messages (${part}, words tsvector not null)`, `create table turns (${part})`],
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
  // A blob that is gone is being erased, or is a fault that `verify` names.
  const read = async (id: string, text: Content): Promise<string> =>
    typeof text === 'string'
      ? text
      : blobs
          .text(conversation.name, id, text)
          .catch((error: Error) => (isError(error, 'LOAD_FAILED') ? '' : Promise.reject(error)));
  for (const { id, change, event } of links) {
    for (const message of messagesOf(change as ConversationChange, event)) {
      const words = (await wordsOfLongText(await read(id, message.text))).join(' ');
      rows.messages.push({ id, key: message.index, json: JSON.stringify(message), words });
    }
    for (const [at, turn] of turnsOf(change as ConversationChange, event).entries())
      rows.turns.push({ id, key: event.revision * TURNS_AN_EVENT + at, json: JSON.stringify(turn) });
  }
  const deleted = links.filter(({ change }) => change.name === conversation.erasure.tombstone).map(({ id }) => id);
  for (const table of ['messages', 'turns'] as const) {
    await tables.insert(table, rows[table]);
    await tables.deleteOf(table, deleted);
  }
}
