import { FastifyAdapter } from '@nestjs/platform-fastify';
import { isLoopback, LIMITS, WakelineError } from '@wakeline/domain';
import type { FastifyReply } from 'fastify';
import type { Host } from './host.js';
import { sendError } from './http-errors.js';
import { refuseCrossSiteRequest } from './loopback-guard.js';
import type { HttpPort } from './port.js';

/** Sets up Fastify for a service. With a port, Fastify uses that port's server, which is already listening. */
export function httpAdapter({ config, draining }: Host, port?: HttpPort): FastifyAdapter {
  const adapter = new FastifyAdapter({
    bodyLimit: LIMITS.httpBytes,
    serverFactory: port && (() => port.server),
    return503OnClosing: false,
    exposeHeadRoutes: false,
    // The limit is high so that an id that is too long reaches validation, which can say what is wrong with it.
    routerOptions: { maxParamLength: 8192 },
    frameworkErrors: (error: Error, _: unknown, reply: FastifyReply) =>
      sendError(reply, new WakelineError('validation', error.message)),
  });
  const fastify = adapter.getInstance();
  // Bodies stay bytes, whatever type they claim, so that HTTP and NATS share one parser.
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('*', { parseAs: 'buffer' }, (_, body, done) => done(null, body));
  const listensOnLoopback = isLoopback(config.host);
  fastify.addHook('onRequest', (request, reply, done) => {
    const refusal = listensOnLoopback ? refuseCrossSiteRequest(request.headers) : undefined;
    if (refusal) sendError(reply, refusal);
    else done();
  });
  fastify.addHook('onSend', ({ url }, reply, payload, done) => {
    // An open connection would bring the client back to this replica. The client must try another replica if this
    // one is stopping, or can't pass heartbeats on.
    const isFailedHeartbeat = reply.statusCode >= 500 && url.endsWith('/heartbeat');
    if (draining.signal.aborted || isFailedHeartbeat) void reply.header('connection', 'close');
    done(null, payload);
  });
  if (port) fastify.addHook('preClose', () => port.close());
  return adapter;
}
