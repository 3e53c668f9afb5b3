import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { findKind, findQuery, readScopeOf, viewSubject } from '@wakeline/domain';
import type { auditTrailQuery, entityEventsQuery } from '@wakeline/domain';
import { Log } from '@wakeline/log';
import type { ViewRunner } from '@wakeline/projection';
import {
  Access,
  headerOf,
  inputOf,
  ONLY_ID_HEADER,
  OnQuery,
  OWNER_HEADER,
  PAST_QUERY_PREFIX,
  type RequestFor,
} from '@wakeline/service';
import { readEventsByKind } from './events-by-kind.js';
import { readHistoryPage } from './history.js';
import { entityAt, listAt, momentOf, type PastInput } from './past.js';
import { auditProjection, type AuditTables } from './projection.js';

/**
 * Answers the queries that the audit view serves: histories of events, and any kind's `get` or `list` at a moment in
 * the past.
 */
@Controller()
export class AuditController {
  constructor(
    @Inject(auditProjection.name) private readonly view: ViewRunner<AuditTables>,
    @Inject(Log) private readonly log: Log,
    @Inject(Access) private readonly access: Access,
  ) {}

  /** Other services forward a query that has `at` to here, with headers that say what its caller may see. */
  @MessagePattern(`${PAST_QUERY_PREFIX}*.*`)
  async past(message: Msg): Promise<object> {
    const query = findQuery(message.subject.slice(PAST_QUERY_PREFIX.length));
    const kind = findKind(query.kind);
    const input = inputOf(message, query.input) as PastInput & { id: string; limit: number };
    const moment = await momentOf(this.view, this.log, input);
    if (query.verb === 'get') return entityAt(this.view, kind, input.id, moment);
    const owner = headerOf(message, OWNER_HEADER);
    const isVisible = this.access.visibleTo(owner && (JSON.parse(owner) as string));
    return listAt(this.view, kind, query, { ...input, only: headerOf(message, ONLY_ID_HEADER), isVisible }, moment);
  }

  @MessagePattern(viewSubject(auditProjection.name, 'events-by-kind'))
  async eventsByKind(): Promise<object> {
    return { items: await this.view.read(undefined, readEventsByKind), next: null };
  }

  @OnQuery('event', 'list')
  all({ input, caller }: RequestFor<typeof auditTrailQuery>): Promise<object> {
    const scope = readScopeOf(caller);
    return readHistoryPage(this.view, this.log, input, scope, this.access.visibleTo(scope.owner));
  }

  @OnQuery('*', 'events')
  async ofEntity({ action: { kind }, input: filter, caller }: RequestFor<typeof entityEventsQuery>): Promise<object> {
    const page = await readHistoryPage(this.view, this.log, { ...filter, kind }, readScopeOf(caller));
    // A quarantined entity's valid events are still returned, because they are what an operator needs to see. Only an
    // empty page needs the check, which tells a missing entity from a filter that matched nothing.
    if (page.items.length === 0 && !findKind(kind).initialState?.(filter.id)) {
      await this.view.read(undefined, () => this.view.assertEntityIsReadable(kind, filter.id));
    }
    return page;
  }
}
