import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject, UseFilters, type OnModuleDestroy } from '@nestjs/common';
import { allEvents, entityEvents, findKind, QUERY } from '@wakeline/domain';
import { Log } from '@wakeline/log';
import { DATABASE, Runner, type Database } from '@wakeline/projection';
import { Host, inputOf, monitorView, OnQuery, PassErrorFilter } from '@wakeline/service';
import { history } from './history.js';
import { audit, type AuditTables } from './projection.js';

@Controller()
@UseFilters(PassErrorFilter)
export class AuditController implements OnModuleDestroy {
  private readonly view: Runner<AuditTables>;

  constructor(
    @Inject(Host) host: Host,
    @Inject(Log) private readonly log: Log,
    @Inject(DATABASE) database: Database,
  ) {
    this.view = new Runner(audit, database, log, host.logger);
    monitorView(host, log, this.view);
  }

  onModuleDestroy(): Promise<void> {
    return this.view.stop();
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
