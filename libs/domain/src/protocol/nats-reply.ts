import { WakelineError, type Problem } from '../core/problem.js';
import { STATUS_HEADER } from './headers.js';

/** The part of a NATS message that is needed here. The domain doesn't import the NATS client. */
interface NatsReply {
  headers?: { has(name: string): boolean };
  json<Body>(): Body;
}

/** Returns the JSON body of a service's reply over NATS. If the reply reports an error, that error is thrown. */
export function answerOf<T>(reply: NatsReply): T {
  if (reply.headers?.has(STATUS_HEADER)) throw WakelineError.from(reply.json<Problem>());
  return reply.json<T>();
}
