import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { findQuery, QUERY_SUBJECT_PREFIX } from '@wakeline/domain';
import { callService, Connection, PING_PREFIX } from '@wakeline/service';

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
export class UnansweredQueriesController {
  private readonly pings = new Map<string, { answer: Promise<unknown>; sentMs: number }>();

  constructor(@Inject(Connection) private readonly connection: Connection) {}

  @MessagePattern(`${QUERY_SUBJECT_PREFIX}>`, { bystander: true })
  async check({ subject }: Msg): Promise<undefined> {
    const { service } = findQuery(subject.slice(QUERY_SUBJECT_PREFIX.length));
    // This subscription keeps NATS from answering "no responders", so this handler must report a service that is down.
    if (service !== 'registry') await this.ping(service);
    return undefined;
  }

  private ping(service: string): Promise<unknown> {
    const recent = this.pings.get(service);
    if (recent && performance.now() - recent.sentMs < SHARE_PING_MS) return recent.answer;
    const answer = callService(this.connection.nats, service, PING_PREFIX + service).finally(() =>
      this.pings.delete(service),
    );
    this.pings.set(service, { answer, sentMs: performance.now() });
    return answer;
  }
}
