import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { findQuery, QUERY } from '@wakeline/domain';
import { ask, Connection, PING } from '@wakeline/service';

/** An older ping may have gone to a frozen replica, and its timeout would come before a healthy one's answer. */
const SHARED_MS = 100;

/** Answers the queries that no service would: with an error that says why, where the caller would get silence. */
@Controller()
export class StrayQueriesController {
  private readonly pings = new Map<string, { answer: Promise<unknown>; sentMs: number }>();

  constructor(@Inject(Connection) private readonly connection: Connection) {}

  @MessagePattern(`${QUERY}>`, { bystander: true })
  async check({ subject }: Msg): Promise<undefined> {
    const { service } = findQuery(subject.slice(QUERY.length));
    // This subscription keeps NATS from saying "no responders", so we say it for a service that is down.
    if (service !== 'registry') await this.ping(service);
    return undefined;
  }

  private ping(service: string): Promise<unknown> {
    const known = this.pings.get(service);
    if (known && performance.now() - known.sentMs < SHARED_MS) return known.answer;
    const answer = ask(this.connection.nats, service, PING + service).finally(() => this.pings.delete(service));
    this.pings.set(service, { answer, sentMs: performance.now() });
    return answer;
  }
}
