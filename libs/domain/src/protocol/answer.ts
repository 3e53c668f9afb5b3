import { WakelineError, type Problem } from '../core/problem.js';
import { STATUS_HEADER } from './subjects.js';

/** The body of a service's reply over NATS. A problem document is thrown as its error. */
export function answerOf<T>(reply: { headers?: { has(name: string): boolean }; json<Body>(): Body }): T {
  if (reply.headers?.has(STATUS_HEADER)) throw WakelineError.from(reply.json<Problem>());
  return reply.json<T>();
}
