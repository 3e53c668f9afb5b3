import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { findQuery, QUERY } from '@wakeline/domain';
import { ask, Connection, PING } from '@wakeline/service';

/** Answers the queries that no service would: with an error that says why, where the caller would get silence. */
@Controller()
export class StrayQueriesController {
  private readonly pings = new Map<string, Promise<unknown>>();

  constructor(@Inject(Connection) private readonly connection: Connection) {}

  @MessagePattern(`${QUERY}>`, { bystander: true })
  async check({ subject }: Msg): Promise<undefined> {
    const { service } = findQuery(subject.slice(QUERY.length));
    // This subscription keeps NATS from saying "no responders", so we say it for a service that is down.
    if (service !== 'registry') await this.ping(service);
    return undefined;
  }

  private ping(service: string): Promise<unknown> {
    const ping =
      this.pings.get(service) ??
      ask(this.connection.nats, service, PING + service).finally(() => this.pings.delete(service));
    this.pings.set(service, ping);
    return ping;
  }
}
