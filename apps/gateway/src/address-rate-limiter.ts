import { Inject, Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { isError, WakelineError } from '@wakeline/domain';
import { Access, RateLimiter, Host, sendError } from '@wakeline/service';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';

/** An address may use this many seconds' worth of its limit at once. */
const BURST_SECONDS = 2;

/**
 * Limits the rate of requests that have no valid token, by IP address. Once an address is past its limit, the tokens
 * that it sends are checked here, before a body is read or a service is called. So callers with a valid token still get
 * in when they share that address, as behind a proxy.
 */
@Injectable()
export class AddressRateLimiter {
  /** A bucket for each address. Every 401 response takes one from its address's bucket. */
  private readonly buckets: RateLimiter;

  constructor(
    @Inject(Host) private readonly host: Host,
    @Inject(Access) private readonly access: Access,
    @Inject(HttpAdapterHost) { httpAdapter }: HttpAdapterHost,
  ) {
    const { rateLimit } = host.config;
    this.buckets = new RateLimiter(rateLimit, rateLimit * BURST_SECONDS);
    // A limit of 0 means no limit.
    if (rateLimit === 0) return;

    const fastify = httpAdapter.getInstance<FastifyInstance>();
    fastify.addHook('onRequest', (request, reply, done) => {
      const isApi = request.routeOptions.url?.startsWith('/v1/');
      if (isApi && this.buckets.isEmpty(request.ip)) void this.admitIfTokenIsValid(request, reply, done);
      else done();
    });
    fastify.addHook('onSend', (request, reply, payload, done) => {
      if (reply.statusCode === 401) this.buckets.take(request.ip);
      done(null, payload);
    });
  }

  private async admitIfTokenIsValid(request: FastifyRequest, reply: FastifyReply, admit: () => void): Promise<void> {
    // Any other error will occur again in the service that handles the request, and that service reports it.
    const isTokenInvalid = await this.access.identify(request.headers.authorization).then(
      () => false,
      (error: unknown) => isError(error, 'unauthenticated'),
    );
    if (!isTokenInvalid) return admit();

    this.host.denials.inc({ code: 'rate_limited' });
    const detail = `This address is past its ${this.host.config.rateLimit} requests a second with no valid token`;
    sendError(reply, new WakelineError('rate_limited', detail, { reason: 'address_limit' }));
  }
}
