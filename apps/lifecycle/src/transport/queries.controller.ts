import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { findKind, findQuery, KINDS, QUERIES, querySubject, ignoreError } from '@wakeline/domain';
import type { QueryInput, GetEntityInput, PageInput } from '@wakeline/domain';
import { fromIdCursor, toIdCursor } from '@wakeline/log';
import { queryThePast, Connection, type RequestFor } from '@wakeline/service';
import { Kernel } from '../kernel.js';

/** Each item is a load from the log, and a page must fit one message. */
const MAX_ITEMS = 100;

/** The queries whose kinds declare their own `answer` function. */
const SELF_ANSWERED = QUERIES.filter((query) => 'answer' in query).map(({ kind, verb }) => querySubject(kind, verb));

function subjectsOf(verb: string): string[] {
  const kinds = KINDS.filter(({ queries }) => queries[verb]?.service === 'lifecycle' && !queries[verb].answer);
  return kinds.map(({ name }) => querySubject(name, verb));
}

/**
 * Answers the queries of the kinds that have no view, straight from the log. So an admin can find and revoke a token
 * while Postgres is down.
 */
@Controller()
export class QueriesController {
  constructor(
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Kernel) private readonly kernel: Kernel,
  ) {}

  @MessagePattern(subjectsOf('get'))
  async get(call: RequestFor<{ input: typeof GetEntityInput }>): Promise<object> {
    if (call.input.at !== undefined) return queryThePast(this.connection.nats, call);
    const kind = findKind(call.action.kind);
    const state = await this.kernel.entities.read(kind, call.input);
    return kind.summarize(state, Date.now());
  }

  @MessagePattern(subjectsOf('list'))
  async list(call: RequestFor<{ input: typeof PageInput }>): Promise<object> {
    const { at, cursor, limit, minPosition } = call.input;
    if (at !== undefined) return queryThePast(this.connection.nats, call);
    const { entities, reader } = this.kernel;
    const kind = findKind(call.action.kind);
    const afterId = fromIdCursor(cursor);
    await entities.checkPosition(minPosition);

    const allIds = await this.connection.log.idsOf(kind.name);
    const remaining = allIds.filter((id) => id > afterId).sort();
    const ids = remaining.slice(0, Math.min(limit, MAX_ITEMS));
    // A quarantined entity is left out, so that it doesn't hide the others. `wakeline doctor` reports it.
    const states = await Promise.all(ids.map((id) => reader.load(kind, id).catch(ignoreError('quarantined'))));
    return {
      items: states.filter((state) => state !== undefined).map((state) => kind.summarize(state, Date.now())),
      next: remaining.length > ids.length ? toIdCursor(ids.at(-1) ?? '') : null,
    };
  }

  @MessagePattern(SELF_ANSWERED)
  async answer(call: RequestFor<{ input: typeof QueryInput }>): Promise<object | undefined> {
    const { action, input } = call;
    if ('at' in input) return queryThePast(this.connection.nats, call);
    const { entities, reader } = this.kernel;
    await entities.checkPosition(input.minPosition);
    return findQuery(`${action.kind}.${action.verb}`).answer?.(input, reader, Date.now());
  }
}
