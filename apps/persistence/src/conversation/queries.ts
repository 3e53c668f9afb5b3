import { conversation } from '@wakeline/domain';
import type { ConversationFilter, ConversationSummary, Page } from '@wakeline/domain';
import {
  summarizerOf,
  readPageByTime,
  toHashedKey,
  readCollectionPage,
  type CollectionRange,
  type ViewRunner,
} from '@wakeline/projection';
import { sql } from 'kysely';
import { capabilityTag, type ConversationTables } from './projection.js';
import { wordsOf } from '../words.js';

const MAX_SEARCH_WORDS = 16;

/** The SQL behind the queries on conversations. */
export class ConversationQueries {
  constructor(private readonly view: ViewRunner<ConversationTables>) {}

  /** A search needs each of its words, as the beginning of a word in the title, the tags or a message. */
  list(filter: ConversationFilter, onlyOwner?: string): Promise<Page<ConversationSummary>> {
    const { search, capability, tag = [] } = filter;
    const archived = filter.archived ?? (filter.includeArchived ? undefined : false);
    const words = wordsOf(search ?? '').slice(0, MAX_SEARCH_WORDS);
    if (search && words.length === 0) return Promise.resolve({ items: [], next: null });
    return this.view.read(filter.minPosition, (db) => {
      let query = db.selectFrom('entities').select(['id', 'json']).where('state', '<>', 'deleted');
      for (const column of ['state', 'mode', 'pool'] as const) {
        if (filter[column] !== undefined) query = query.where(column, '=', filter[column]);
      }
      for (const owner of [filter.owner, onlyOwner]) {
        if (owner !== undefined) query = query.where('owner', '=', toHashedKey(owner));
      }
      if (archived !== undefined) query = query.where('archived', '=', archived);
      for (const wanted of [tag, capability ? capabilityTag(capability) : []].flat()) {
        query = query.where('id', 'in', db.selectFrom('tags').select('id').where('tag', '=', toHashedKey(wanted)));
      }
      for (const word of words) {
        // In a `tsquery`, `:*` matches every word that has this beginning.
        const inMessages = db
          .selectFrom('messages')
          .select('id')
          .where(sql<boolean>`words @@ ${`${word}:*`}::text::tsquery`);
        query = query.where((where) => where('words', 'like', `% ${word}%`).or('id', 'in', inMessages));
      }
      return readPageByTime(query, 'updated_ms', filter, summarizerOf(conversation));
    });
  }

  /** One page of a conversation's messages or turns. */
  parts(
    table: 'messages' | 'turns',
    range: CollectionRange & { id: string; minPosition?: number | undefined },
  ): Promise<Page<object>> {
    return this.view.read(range.minPosition, async (db) => {
      await this.view.assertEntityIsReadable(conversation.name, range.id);
      const rows = db.selectFrom(table).select(['key', 'json']).where('id', '=', range.id);
      return readCollectionPage(db, rows, range, conversation.queries[table].output.shape.items.element);
    });
  }

  /** The model tokens that an owner's conversations have used on one day, and in one hour of that day. */
  spent(owner: string, day: string, hour: string, minPosition: number): Promise<{ tokens: number; thisHour: number }> {
    return this.view.read(minPosition, (db) =>
      db
        .selectFrom('entities')
        .select(sql<number>`coalesce(sum(day_tokens), 0)::bigint`.as('tokens'))
        .select(sql<number>`coalesce(sum(hour_tokens) filter (where hour = ${hour}), 0)::bigint`.as('thisHour'))
        .where('owner', '=', toHashedKey(owner))
        .where('day', '=', day)
        .executeTakeFirstOrThrow(),
    );
  }
}
