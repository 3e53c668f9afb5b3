import { Controller, Inject } from '@nestjs/common';
import { notFoundError, ownerFilterOf, transcript, type Page, type PieceRange } from '@wakeline/domain';
import { parseCursor, readCollectionPage, readPageByTime, summarizerOf, toHashedKey } from '@wakeline/projection';
import type { ViewRunner } from '@wakeline/projection';
import { OnQuery, type RequestFor } from '@wakeline/service';
import { sql, type Kysely } from 'kysely';
import type { TranscriptTables } from './projection.js';

type Queries = typeof transcript.queries;
type MessagesInput = RequestFor<Queries['messages']>['input'];

const INDEX_CURSOR = /^(\d{1,15})$/;

/** Answers the list of transcripts, and the messages of a transcript or of one of its calls. */
@Controller()
export class TranscriptsController {
  constructor(@Inject(transcript.plural) private readonly view: ViewRunner<TranscriptTables>) {}

  @OnQuery(transcript.name, 'list')
  list({ input, caller }: RequestFor<Queries['list']>): Promise<object> {
    const { agent, call } = input;
    return this.view.read(input.minPosition, (db) => {
      let query = db.selectFrom('entities').select(['id', 'json']).where('owner', '<>', '');
      for (const owner of [input.owner, ownerFilterOf(caller)]) {
        if (owner !== undefined) query = query.where('owner', '=', toHashedKey(owner));
      }
      if (agent !== undefined) query = query.where('agent', '=', agent);
      if (call !== undefined) {
        query = query.where('id', 'in', db.selectFrom('batches').select('id').where('call', '=', call));
      }
      return readPageByTime(query, 'created_ms', input, summarizerOf(transcript));
    });
  }

  @OnQuery(transcript.name, 'messages')
  messages({ input }: RequestFor<Queries['messages']>): Promise<object> {
    return this.view.read(input.minPosition, async (db) => {
      await this.view.assertEntityIsReadable(transcript.name, input.id);
      if (input.call !== undefined) return readPiecesOfCall(db, input, input.call);
      return readCollectionPage(db, db.selectFrom('pieces').select(['key', 'json']).where('id', '=', input.id), input);
    });
  }
}

/** A call's pieces are numbered from 0 in its own order, and a cursor is the number of the next piece. */
async function readPiecesOfCall(
  db: Kysely<TranscriptTables>,
  input: MessagesInput,
  call: string,
): Promise<Page<object>> {
  const { id, limit, cursor } = input;
  // A command that was repeated very late may have stored its batch twice.
  const batches = await db
    .selectFrom('batches')
    .select('json')
    .distinctOn('batch')
    .where('id', '=', id)
    .where('call', '=', call)
    .orderBy('batch')
    .execute();
  if (batches.length === 0) throw notFoundError('call', `${call} in the transcript ${id}`);

  const ranges = batches.flatMap(({ json }) => JSON.parse(json) as PieceRange[]);
  const keys = ranges.flatMap(({ from, count }) => Array.from({ length: count }, (_, index) => from + index));
  const start = cursor === undefined ? 0 : Number(parseCursor(cursor, INDEX_CURSOR)[0]);
  const wanted = sql<{ piece: number; place: number }>`(
    select piece::bigint, place - 1 + ${start}::bigint as place
    from json_array_elements_text(${JSON.stringify(keys.slice(start, start + limit + 1))}::text::json)
    with ordinality as wanted(piece, place))`;
  const pieces = db
    .selectFrom('pieces')
    .innerJoin(wanted.as('wanted'), 'wanted.piece', 'pieces.key')
    .select(['wanted.place as key', 'json'])
    .where('id', '=', id);
  return readCollectionPage(db, pieces as never, { limit });
}
