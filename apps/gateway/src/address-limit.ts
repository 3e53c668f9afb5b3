import { Inject, Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { isError, WakelineError } from '@wakeline/domain';
import { Access, Buckets, Host, sendError } from '@wakeline/service';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';

const BURST_S = 2;

/**
 * Limits requests that have no valid token, by their address. Past its limit an address has its tokens checked here, before
 * a body is read or a service is asked. So callers with a valid token who share that address, as behind a proxy, still get in.
 */
@Injectable()
export class AddressLimit {
  private readonly refusals: Buckets;

  constructor(
    @Inject(Host) private readonly host: Host,
    @Inject(Access) private readonly access: Access,
    @Inject(HttpAdapterHost) { httpAdapter }: HttpAdapterHost,
  ) {
    const { rateLimit } = host.config;
    this.refusals = new Buckets(rateLimit, rateLimit * BURST_S);
    if (rateLimit === 0) return;
    const fastify = httpAdapter.getInstance<FastifyInstance>();
    fastify.addHook('onRequest', (request, reply, done) => {
      const isApi = request.routeOptions.url?.startsWith('/v1/');
      if (isApi && this.refusals.isEmpty(request.ip)) void this.admitValidToken(request, reply, done);
      else done();
    });
    fastify.addHook('onSend', (request, reply, payload, done) => {
      if (reply.statusCode === 401) this.refusals.take(request.ip);
      done(null, payload);
    });
  }

  private async admitValidToken(request: FastifyRequest, reply: FastifyReply, admit: () => void): Promise<void> {
    // Any other failure comes again in the service that acts, which reports it.
    const isInvalid = await this.access.identify(request.headers.authorization).then(
      () => false,
      (error: unknown) => isError(error, 'unauthenticated'),
    );
    if (!isInvalid) return admit();
    this.host.denials.inc({ code: 'rate_limited' });
    const detail = `This address is past its ${this.host.config.rateLimit} requests a second with no valid token`;
    sendError(reply, new WakelineError('rate_limited', detail, { reason: 'address_limit' }));
  }
}
