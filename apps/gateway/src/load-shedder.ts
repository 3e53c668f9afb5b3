import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { WakelineError } from '@wakeline/domain';
import { Admission, Host, sendProblem } from '@wakeline/service';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';

const MAX_SMALL_BODY_BYTES = 64 * 1024;
/** The budget that all large request bodies share. */
const MAX_LARGE_BODIES_BYTES = 128 * 1024 * 1024;
const FREEZE_CHECK_INTERVAL_MS = 250;
/**
 * A freeze is a time in which the event loop does not run. After a freeze this long, the sockets hold requests whose
 * senders may have given up and retried elsewhere.
 */
const FREEZE_THRESHOLD_MS = 3000;
/** How long requests are refused after such a freeze. */
const REFUSE_AFTER_FREEZE_MS = 500;

/**
 * Refuses API requests before any work is spent on them: when too many are in progress, when this process has just been
 * frozen, or when large bodies take too much memory. Health probes and metrics are always served.
 */
@Injectable()
export class LoadShedder implements OnModuleDestroy {
  /** Counts and bounds the requests in progress. */
  readonly admission: Admission;
  private readonly refusalJson: string;
  private largeBodiesBytes = 0;
  private lastFreezeCheckMs = performance.now();
  private refuseUntilMs = 0;
  /** Without this timer, a time with no requests would look like a freeze. */
  private readonly freezeTimer = setInterval(() => this.detectFreeze(), FREEZE_CHECK_INTERVAL_MS);

  constructor(@Inject(Host) host: Host, @Inject(HttpAdapterHost) { httpAdapter }: HttpAdapterHost) {
    this.admission = new Admission('gateway', () => host.overloads.inc({ service: 'gateway' }));
    this.refusalJson = JSON.stringify(this.admission.refusal);

    const fastify = httpAdapter.getInstance<FastifyInstance>();
    fastify.addHook('onRequest', (request, reply, done) => {
      if (this.shouldRefuse(request)) sendProblem(reply, 503, this.refusalJson);
      else done();
    });
    fastify.addHook('preParsing', (request, reply, payload, done) => {
      if (mayHaveLargeBody(request)) this.chargeBodyToBudget(request, reply);
      done(null, payload);
    });
  }

  onModuleDestroy(): void {
    clearInterval(this.freezeTimer);
  }

  private shouldRefuse({ routeOptions, url }: FastifyRequest): boolean {
    const isApi = routeOptions.url?.startsWith('/v1/');
    if (!isApi) return false;
    const wasJustFrozen = this.detectFreeze();
    // Heartbeats get a higher limit, so that an overload does not cost healthy holders their leases.
    return wasJustFrozen || this.admission.refuses(url.endsWith('/heartbeat'));
  }

  /** Records that the event loop is running, and returns whether it has just come out of a freeze. */
  private detectFreeze(): boolean {
    const nowMs = performance.now();
    if (nowMs - this.lastFreezeCheckMs > FREEZE_THRESHOLD_MS) this.refuseUntilMs = nowMs + REFUSE_AFTER_FREEZE_MS;
    this.lastFreezeCheckMs = nowMs;
    return nowMs < this.refuseUntilMs;
  }

  /**
   * Counts a body against the shared budget until its response closes, and fails the request if the budget runs out.
   * Bytes count as they arrive, so that merely announcing a large body takes no room.
   */
  private chargeBodyToBudget({ raw }: FastifyRequest, reply: FastifyReply): void {
    let bodyBytes = 0;
    const refund = (): void => {
      raw.off('data', chargeChunk);
      this.largeBodiesBytes -= bodyBytes;
      bodyBytes = 0;
    };
    const chargeChunk = ({ length }: Buffer): void => {
      bodyBytes += length;
      this.largeBodiesBytes += length;
      if (bodyBytes <= MAX_SMALL_BODY_BYTES || this.largeBodiesBytes <= MAX_LARGE_BODIES_BYTES) return;

      refund();
      // With no listener, the parser has stopped reading the body, and an unhandled error would end the process.
      if (raw.listenerCount('error') === 0) return;
      const detail = 'The gateway is reading too many large bodies; try again shortly';
      raw.emit('error', new WakelineError('unavailable', detail, { reason: 'overloaded' }));
    };
    raw.on('data', chargeChunk);
    reply.raw.on('close', refund);
  }
}

function mayHaveLargeBody({ method, headers }: FastifyRequest): boolean {
  if (method !== 'POST') return false;
  const isChunked = Boolean(headers['transfer-encoding']);
  return isChunked || Number(headers['content-length']) > MAX_SMALL_BODY_BYTES;
}
