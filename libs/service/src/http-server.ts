import { FastifyAdapter } from '@nestjs/platform-fastify';
import { isLoopback, LIMITS, WakelineError } from '@wakeline/domain';
import type { FastifyReply } from 'fastify';
import type { Host } from './host.js';
import { sendError } from './http-errors.js';
import { refuseForeign } from './loopback-guard.js';
import type { Port } from './port.js';

export function httpAdapter({ config, draining }: Host, port?: Port): FastifyAdapter {
  const adapter = new FastifyAdapter({
    bodyLimit: LIMITS.httpBytes,
    serverFactory: port && (() => port.server),
    return503OnClosing: false,
    exposeHeadRoutes: false,
    // Long enough that a bad id reaches validation, which can say what is wrong with it.
    routerOptions: { maxParamLength: 8192 },
    frameworkErrors: (error: Error, _: unknown, reply: FastifyReply) =>
      sendError(reply, new WakelineError('validation', error.message)),
  });
  const fastify = adapter.getInstance();
  // Bodies stay bytes, whatever type they claim, so that HTTP and NATS share one parser.
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('*', { parseAs: 'buffer' }, (_, body, done) => done(null, body));
  const guarded = isLoopback(config.host);
  fastify.addHook('onRequest', (request, reply, done) => {
    const refusal = guarded ? refuseForeign(request.headers) : undefined;
    if (refusal) sendError(reply, refusal);
    else done();
  });
  fastify.addHook('onSend', ({ url }, reply, payload, done) => {
    // A kept connection would bring its client back to a process that is leaving, or that can't pass its heartbeats on.
    if (draining.signal.aborted || (reply.statusCode >= 500 && url.endsWith('/heartbeat')))
      void reply.header('connection', 'close');
    done(null, payload);
  });
  if (port) fastify.addHook('preClose', () => port.close());
  return adapter;
}
