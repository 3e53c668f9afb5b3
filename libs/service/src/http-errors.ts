import { Catch, HttpException, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import { LIMITS, messageOf, quote, WakelineError } from '@wakeline/domain';
import type { FastifyReply } from 'fastify';
import type { Logger } from 'pino';
import { traceFields } from './tracing.js';

/** Sends a problem document (RFC 9457) that is already serialised, with the headers that its status calls for. */
export function sendProblem(reply: FastifyReply, status: number, body: string | Uint8Array): void {
  if (status === 429 || status === 503) void reply.header('retry-after', '1');
  if (status === 401) void reply.header('www-authenticate', 'Bearer');
  void reply.code(status).type('application/problem+json').send(body);
}

export function sendError(reply: FastifyReply, error: WakelineError): void {
  sendProblem(reply, error.status, JSON.stringify(error));
}

/** An unexpected error is logged in full. The caller learns only that it happened, since its text may hold a secret. */
export function toWakelineError(error: unknown, logger: Logger, traceparent?: string): WakelineError {
  if (error instanceof WakelineError) return error;
  logger.error({ ...traceFields(traceparent), err: error }, 'a request failed');
  return new WakelineError('internal', "An internal error occurred; the service's log has the cause");
}

/** Turns every HTTP failure into a problem document, including the failures that Nest and Fastify raise. */
@Catch()
export class ProblemFilter implements ExceptionFilter {
  constructor(private readonly logger: Logger) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const reply = host.switchToHttp().getResponse<FastifyReply>();
    const { method, url } = reply.request;
    const status = error instanceof HttpException ? error.getStatus() : (error as { statusCode?: number }).statusCode;
    // Fastify would close at once on a body that it has not read, and a client still sending would get no answer.
    if (reply.getHeader('connection') === 'close') void reply.header('connection', 'keep-alive');
    if (error instanceof WakelineError) {
      sendError(reply, error);
    } else if (status === 503 && error instanceof HttpException) {
      // This is a failed readiness probe, which keeps the body that Terminus gave it.
      void reply.code(status).send(error.getResponse());
    } else if (status === 404) {
      const detail = `There is no route ${method} ${quote(url)}; the gateway's /openapi.json lists them`;
      sendError(reply, new WakelineError('not_found', detail, { reason: 'unknown_route' }));
    } else if (status === 413) {
      sendError(reply, new WakelineError('too_large', `The body must be at most ${LIMITS.httpBytes / 2 ** 20} MiB`));
    } else if (status !== undefined && status < 500) {
      sendError(reply, new WakelineError('validation', messageOf(error)));
    } else {
      sendError(reply, toWakelineError(error, this.logger));
    }
  }
}
