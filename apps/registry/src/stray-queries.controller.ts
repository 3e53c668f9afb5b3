import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { findQuery, QUERY } from '@wakeline/domain';
import { ask, Connection, PING } from '@wakeline/service';

/**
 * Queries share a ping only for this long. An older ping may have gone to a frozen replica, and would then fail queries
 * that a healthy replica can answer.
 */
const SHARE_PING_MS = 100;

/**
 * Sees every query, and answers those that no service would: an unknown query, or one whose service is down. The caller
 * gets an error that says why, and not silence.
 */
@Controller()
export class StrayQueriesController {
  private readonly pings = new Map<string, { answer: Promise<unknown>; sentMs: number }>();

  constructor(@Inject(Connection) private readonly connection: Connection) {}

  @MessagePattern(`${QUERY}>`, { bystander: true })
  async check({ subject }: Msg): Promise<undefined> {
    const { service } = findQuery(subject.slice(QUERY.length));
    // This subscription keeps NATS from answering "no responders", so this handler must report a service that is down.
    if (service !== 'registry') await this.ping(service);
    return undefined;
  }

  private ping(service: string): Promise<unknown> {
    const recent = this.pings.get(service);
    if (recent && performance.now() - recent.sentMs < SHARE_PING_MS) return recent.answer;
    const answer = ask(this.connection.nats, service, PING + service).finally(() => this.pings.delete(service));
    this.pings.set(service, { answer, sentMs: performance.now() });
    return answer;
  }
}
