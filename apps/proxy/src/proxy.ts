import type { IncomingMessage, ServerResponse } from 'node:http';
import { messageOf, proxyKeyIn, WakelineError } from '@wakeline/domain';
import { Meter } from '@wakeline/models';
import { abortable, withDeadline, type Client } from '@wakeline/sdk';
import { failSpan, RateLimiter, toWakelineError, type Host } from '@wakeline/service';
import type { MeteredApi } from './apis/api.js';
import { Exchange } from './exchange.js';
import { sendRefusal } from './replies/refusals.js';
import { asFaultOfProxy, Callers, type Caller } from './requests/callers.js';
import { readPrompt } from './requests/prompt.js';
import { parseBody, readBody } from './requests/read-body.js';
import { findRoute, providerOf, type Route } from './requests/routes.js';
import { describeEnding, ProxyMetrics, startCallSpan } from './telemetry.js';
import { Transcripts } from './transcripts.js';
import { relayedHeadersOf, type Upstreams } from './upstreams.js';

/** @limit money The requests that one proxy serves at once. Further requests get 503. */
const MAX_OPEN_REQUESTS = 10_000;
/** @limit money The bodies of those requests together. */
const MAX_OPEN_BYTES = 256 * 1024 * 1024;
/** How long a call waits for other calls to leave room under a cap. It then gets 429, which SDKs retry. */
const MAX_WAIT_MS = 60_000;
/** How long a call waits out an outage of Wakeline. No call goes out without the ledger. */
export const OUTAGE_TIMEOUT_MS = 3000;
/** How long a stopping proxy waits for its last calls to be recorded. */
const RECORDING_TIMEOUT_MS = 5000;
const BURST_SECONDS = 2;

/** A request whose route and caller are known, and whose body has arrived. */
interface ProxyRequest {
  incoming: IncomingMessage;
  response: ServerResponse;
  route: Route;
  caller: Caller;
  bytes: Buffer;
}

/**
 * The model proxy. It finds out who is calling, has the ledger reserve the call's cost, passes the request on with the
 * provider's key, passes the reply back, and then records what the call has used and said.
 */
export class ModelProxy {
  private readonly callers: Callers;
  private readonly meter: Meter;
  private readonly transcripts: Transcripts;
  private readonly metrics: ProxyMetrics;
  private readonly rateLimiter: RateLimiter;
  private readonly redactKeys = (text: string): string => this.upstreams.redact(text);
  /** A request stays here until its call is recorded. */
  private readonly openRequests = new Map<ServerResponse, Promise<void>>();
  private readonly exchanges = new Set<Exchange>();
  private openBytes = 0;

  constructor(
    private readonly host: Host,
    client: Client,
    private readonly upstreams: Upstreams,
  ) {
    const logger = host.logger.child({ service: 'proxy' });
    const { rateLimit } = host.config;
    this.callers = new Callers(client);
    this.meter = new Meter(client, logger, OUTAGE_TIMEOUT_MS);
    this.transcripts = new Transcripts(client, logger, this.redactKeys);
    this.metrics = new ProxyMetrics(host, () => this.openRequests.size);
    this.rateLimiter = new RateLimiter(rateLimit, rateLimit * BURST_SECONDS);
  }

  readonly listener = (incoming: IncomingMessage, response: ServerResponse): void => {
    // An open connection would bring the client back to this replica.
    if (this.host.draining.signal.aborted) response.setHeader('connection', 'close');
    const serving = this.serve(incoming, response)
      .catch((error: unknown) => this.refuse(incoming, response, error))
      .finally(() => this.openRequests.delete(response));
    this.openRequests.set(response, serving);
  };

  /** Lets the open calls run on for `graceMs`, cuts off the rest, and resolves when all of them are recorded. */
  async stop(graceMs: number): Promise<void> {
    const cutOff = setTimeout(() => {
      for (const exchange of this.exchanges) exchange.abort();
      for (const response of this.openRequests.keys()) response.destroy();
    }, graceMs);
    await withDeadline(graceMs + RECORDING_TIMEOUT_MS, [], async (deadline) => {
      while (this.openRequests.size > 0) await abortable(Promise.all(this.openRequests.values()), deadline);
    }).catch(() => this.host.logger.warn({ calls: this.openRequests.size }, 'stopped before all calls were recorded'));
    clearTimeout(cutOff);
    await this.meter.stop();
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    if (this.openRequests.size >= MAX_OPEN_REQUESTS) throw overloadedError();
    const url = new URL(incoming.url ?? '', 'http://proxy');
    const route = findRoute(incoming.method ?? '', url);
    // The caller is known before the body is read, so a stranger can't make the proxy hold anything.
    const caller = await this.callers.identify(proxyKeyIn(incoming.headers, url));
    this.checkRate(caller);

    let ownBytes = 0;
    try {
      const bytes = await readBody(incoming, (count) => {
        if (this.openBytes + count > MAX_OPEN_BYTES) throw overloadedError();
        this.openBytes += count;
        ownBytes += count;
      });
      const request = { incoming, response, route, caller, bytes };
      await (route.api ? this.serveCall(route.api, request) : this.serveFree(request));
    } finally {
      this.openBytes -= ownBytes;
    }
  }

  private async serveCall(api: MeteredApi, { incoming, response, route, caller, bytes }: ProxyRequest): Promise<void> {
    const body = parseBody(bytes);
    const outline = api.readRequest(body);
    const model = route.model ?? outline.model ?? '';
    const { messages, demand } = readPrompt(api, body, outline, model);
    const upstream = this.upstreams.choose(route.provider);
    const { provider, url } = upstream;
    const { operation } = api;

    const span = startCallSpan({ operation, model, upstream, caller }, incoming.headers);
    const callRequest = { provider, url, model, serviceTier: outline.serviceTier, operation, demand };
    const call = await whileClientWaits(response, MAX_WAIT_MS, (signal) =>
      this.meter.open(caller.principal, callRequest, signal),
    ).catch((error: unknown) => {
      failSpan(span, error);
      span.end();
      throw asFaultOfProxy(error);
    });
    span.setAttributes({
      'wakeline.call': call.id,
      'gen_ai.request.max_tokens': call.maxOutputTokens ?? demand.outputLimit,
    });

    const admitted = { route, api, upstream, model, bytes, body, demand, call };
    const exchange = new Exchange(admitted, incoming, response, this.redactKeys);
    this.exchanges.add(exchange);
    const report = await exchange.run();
    this.exchanges.delete(exchange);
    describeEnding(span, report, exchange.digest);
    span.end();

    this.metrics.countCall(provider, report, await call.close(report));
    if (!this.host.config.proxy.recordsTranscripts || report.outcome === 'withdrawn') return;
    const isRecorded = await this.transcripts.record(caller, call.id, [
      ...messages,
      { role: 'reply', text: exchange.digest.text },
    ]);
    if (!isRecorded) this.metrics.unrecorded.inc({ part: 'transcript' });
  }

  /** A list of models, or a count of tokens, costs nothing and is not recorded. */
  private async serveFree({ incoming, response, route, bytes }: ProxyRequest): Promise<void> {
    const { method = 'GET', headers } = incoming;
    const upstream = this.upstreams.choose(route.provider);
    await whileClientWaits(response, MAX_WAIT_MS, async (signal) => {
      const reply = await upstream.send(route, { method, headers, body: bytes, signal });
      const text = await reply.body.text();
      response.writeHead(reply.statusCode, relayedHeadersOf(reply)).end(this.redactKeys(text));
    }).catch((error: unknown) => {
      const detail = `The provider ${upstream.provider} gave no answer: ${this.redactKeys(messageOf(error))}`;
      throw new WakelineError('unavailable', detail, { reason: 'provider_unreachable' });
    });
  }

  private checkRate({ id }: Caller): void {
    const { rateLimit } = this.host.config;
    if (rateLimit === 0 || this.rateLimiter.take(id)) return;
    throw new WakelineError('rate_limited', `The key is past its ${rateLimit} requests a second`, {
      reason: 'caller_limit',
    });
  }

  private refuse(incoming: IncomingMessage, response: ServerResponse, cause: unknown): void {
    if (response.destroyed) return;
    const error = toWakelineError(cause, this.host.logger);
    this.metrics.refusals.inc({ reason: error.reason ?? error.code });
    // The rest of the body is thrown away, so that the client can finish sending and read the refusal.
    incoming.resume();
    if (response.headersSent) response.destroy();
    else sendRefusal(response, providerOf(incoming.url ?? ''), error);
  }
}

/** Runs work with a signal that aborts when the client hangs up, or after `timeoutMs`. */
async function whileClientWaits<T>(
  response: ServerResponse,
  timeoutMs: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const waiting = new AbortController();
  const onClose = (): void => waiting.abort();
  const onTimeout = (): void =>
    waiting.abort(new WakelineError('timeout', `There was no answer in ${timeoutMs / 1000} s`));
  const timer = setTimeout(onTimeout, timeoutMs);
  response.on('close', onClose);
  try {
    return await work(waiting.signal);
  } finally {
    clearTimeout(timer);
    response.off('close', onClose);
  }
}

function overloadedError(): WakelineError {
  return new WakelineError('unavailable', 'The proxy has more requests than it can serve; try again shortly', {
    reason: 'overloaded',
  });
}
