import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { findKind, KINDS, querySubject, type One, type Paged } from '@wakeline/domain';
import { idAfter, idCursor } from '@wakeline/log';
import { askPast, Connection, type CallOf } from '@wakeline/service';
import { Entities, unlessQuarantined } from './entities.js';

/** Each item is a load from the log, and a page must fit one message. */
const MAX_ITEMS = 100;

function subjectsOf(verb: string): string[] {
  const ours = KINDS.filter(({ queries }) => queries[verb]?.service === 'lifecycle');
  return ours.map(({ name }) => querySubject(name, verb));
}

/** `get` and `list` for the small kinds that have no view. An admin can find and revoke a token while Postgres is down. */
@Controller()
export class ViewlessController {
  constructor(
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Entities) private readonly entities: Entities,
  ) {}

  @MessagePattern(subjectsOf('get'))
  async get(call: CallOf<{ input: typeof One }>): Promise<object> {
    if (call.input.at !== undefined) return askPast(this.connection.nats, call);
    const kind = findKind(call.action.kind);
    return kind.summarize(await this.entities.read(kind, call.input), Date.now());
  }

  @MessagePattern(subjectsOf('list'))
  async list(call: CallOf<{ input: typeof Paged }>): Promise<object> {
    const { at, cursor, limit, minPosition } = call.input;
    if (at !== undefined) return askPast(this.connection.nats, call);
    const [kind, after] = [findKind(call.action.kind), idAfter(cursor)];
    await this.entities.checkPosition(minPosition);
    const rest = (await this.connection.log.idsOf(kind.name)).filter((id) => id > after).sort();
    const ids = rest.slice(0, Math.min(limit, MAX_ITEMS));
    const loaded = await Promise.all(ids.map((id) => this.entities.load(kind, id).catch(unlessQuarantined)));
    return {
      items: loaded.flatMap((entity) => (entity ? [kind.summarize(entity.state, Date.now())] : [])),
      next: rest.length > ids.length ? idCursor(ids.at(-1) ?? '') : null,
    };
  }
}
