import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { WakelineError } from '@wakeline/domain';
import { Admission, Host, sendProblem } from '@wakeline/service';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';

const SMALL_BODY_BYTES = 64 * 1024;
const LARGE_BODIES_BYTES = 128 * 1024 * 1024;
const TICK_MS = 250;
/** After standing still this long, we find requests in our sockets whose senders may have given up and gone elsewhere. */
const FROZEN_MS = 3000;
const THAW_MS = 500;

/** Turns requests away before any work is spent on them. Probes and metrics always get in. */
@Injectable()
export class Door implements OnModuleDestroy {
  readonly admission: Admission;
  private readonly refusal: string;
  private largeBytes = 0;
  private tickMs = performance.now();
  private thawedAtMs = 0;
  private readonly ticking = setInterval(() => this.isThawing(), TICK_MS);

  constructor(@Inject(Host) host: Host, @Inject(HttpAdapterHost) { httpAdapter }: HttpAdapterHost) {
    this.admission = new Admission('gateway', () => host.overloads.inc({ service: 'gateway' }));
    this.refusal = JSON.stringify(this.admission.refusal);
    const fastify = httpAdapter.getInstance<FastifyInstance>();
    fastify.addHook('onRequest', ({ routeOptions, url }, reply, done) => {
      const api = routeOptions.url?.startsWith('/v1/');
      if (api && (this.isThawing() || this.admission.refuses(url.endsWith('/heartbeat'))))
        sendProblem(reply, 503, this.refusal);
      else done();
    });
    fastify.addHook('preParsing', (request, reply, payload, done) => {
      const { 'content-length': declared, 'transfer-encoding': chunked } = request.headers;
      if (request.method === 'POST' && (chunked || Number(declared) > SMALL_BODY_BYTES)) this.weigh(request, reply);
      done(null, payload);
    });
  }

  onModuleDestroy(): void {
    clearInterval(this.ticking);
  }

  private isThawing(): boolean {
    const nowMs = performance.now();
    if (nowMs - this.tickMs > FROZEN_MS) this.thawedAtMs = nowMs + THAW_MS;
    this.tickMs = nowMs;
    return nowMs < this.thawedAtMs;
  }

  /** Large bodies share a budget. Bytes count as they come, so that merely announcing a large one takes no room. */
  private weigh({ raw }: FastifyRequest, reply: FastifyReply): void {
    let bytes = 0;
    const release = (): void => {
      raw.off('data', count);
      this.largeBytes -= bytes;
      bytes = 0;
    };
    const count = ({ length }: Buffer): void => {
      bytes += length;
      this.largeBytes += length;
      if (bytes <= SMALL_BODY_BYTES || this.largeBytes <= LARGE_BODIES_BYTES) return;
      release();
      // With no listener the parser has let go of the body, and an error would end the process.
      if (raw.listenerCount('error') === 0) return;
      const detail = 'The gateway is reading too many large bodies; try again shortly';
      raw.emit('error', new WakelineError('unavailable', detail, { reason: 'overloaded' }));
    };
    raw.on('data', count);
    reply.raw.on('close', release);
  }
}
