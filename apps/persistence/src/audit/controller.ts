import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject, UseFilters } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { allEvents, entityEvents, findKind, findQuery, QUERY } from '@wakeline/domain';
import { Log } from '@wakeline/log';
import type { Runner } from '@wakeline/projection';
import { inputOf, OnQuery, PassErrorFilter, PAST } from '@wakeline/service';
import { history } from './history.js';
import { entityAt, listAt, momentOf, type PastInput } from './past.js';
import { audit, type AuditTables } from './projection.js';

@Controller()
@UseFilters(PassErrorFilter)
export class AuditController {
  constructor(
    @Inject(audit.name) private readonly view: Runner<AuditTables>,
    @Inject(Log) private readonly log: Log,
  ) {}

  @MessagePattern(`${PAST}*.*`)
  async past(message: Msg): Promise<object> {
    const query = findQuery(message.subject.slice(PAST.length));
    const kind = findKind(query.kind);
    const input = inputOf(message, query.input) as PastInput & { id: string; limit: number };
    const moment = await momentOf(this.view, this.log, input);
    return query.verb === 'get'
      ? entityAt(this.view, kind, input.id, moment)
      : listAt(this.view, kind, query, input, moment);
  }

  @OnQuery('event', 'list')
  all(message: Msg): Promise<object> {
    return history(this.view, this.log, inputOf(message, allEvents.input));
  }

  @OnQuery('*', 'events')
  async ofEntity(message: Msg): Promise<object> {
    const kind = findKind(message.subject.slice(QUERY.length, -'.events'.length)).name;
    const filter = inputOf(message, entityEvents.input);
    const page = await history(this.view, this.log, { ...filter, kind });
    // A quarantined entity's sound events are still given: they are what an operator needs to see.
    if (page.items.length === 0) await this.view.read(undefined, () => this.view.checkEntity(kind, filter.id));
    return page;
  }
}
