import type { IncomingMessage, ServerResponse } from 'node:http';
import { messageOf, parseWithLargeNumbers, PROXY_CALL_HEADER, PROXY_TOKENS_TRAILER } from '@wakeline/domain';
import { stringifyWithLargeNumbers, WakelineError, type CloseCallInput, type Demand } from '@wakeline/domain';
import { hasNotConnected, lowerOutputLimit, recordedToolsOf, type OpenCall } from '@wakeline/models';
import { LRUCache } from 'lru-cache';
import type { Dispatcher } from 'undici';
import type { JsonObject, MeteredApi } from './apis/api.js';
import { sendRefusal } from './replies/refusals.js';
import { relayEventStream, relayJson } from './replies/relay-reply.js';
import { ReplyDigest } from './replies/reply-digest.js';
import { usageOf } from './replies/usage.js';
import type { Route } from './requests/routes.js';
import { relayedHeadersOf, type Upstream } from './upstreams.js';

/** After a client hangs up, the reply is read on for this long, since only its end has the provider's count. */
const READ_ON_MS = 30_000;
const MAX_ERROR_BYTES = 64 * 1024;
/** Only a body with this many digits in a row can have a number that a float would round. */
const LONG_NUMBER = /\d{16}/;

/** By upstream and model, a limit on output that the provider has accepted after it refused a higher one. */
const acceptedLimits = new LRUCache<string, number>({ max: 1000, ttl: 600_000 });

/** A request that the ledger has admitted. */
export interface AdmittedCall {
  route: Route;
  api: MeteredApi;
  upstream: Upstream;
  model: string;
  bytes: Buffer;
  body: JsonObject;
  demand: Demand;
  call: OpenCall;
}

/** One call's way to its provider and back. It answers the client in every case, and returns the call's report. */
export class Exchange {
  readonly digest = new ReplyDigest();
  private readonly cutOff = new AbortController();
  private status: number | undefined;
  private hasClientLeft = false;
  private readOnTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly admitted: AdmittedCall,
    private readonly request: IncomingMessage,
    private readonly response: ServerResponse,
    private readonly redactKeys: (text: string) => string,
  ) {}

  /** Ends the exchange at once. */
  abort(): void {
    this.cutOff.abort(new Error('the proxy is stopping'));
    this.response.destroy();
  }

  async run(): Promise<CloseCallInput> {
    const { response } = this;
    if (response.destroyed) return { outcome: 'withdrawn' };
    response.setHeader(PROXY_CALL_HEADER, this.admitted.call.id);
    response.on('close', this.onClientLeft);
    try {
      return await this.sendWithinLimit();
    } catch (error) {
      return await this.handleBreak(error);
    } finally {
      response.off('close', this.onClientLeft);
      clearTimeout(this.readOnTimer);
    }
  }

  private readonly onClientLeft = (): void => {
    // An SDK may close the connection as soon as it has the last event.
    this.hasClientLeft = this.digest.finishReasons.size === 0;
    this.readOnTimer = setTimeout(() => this.cutOff.abort(new Error('its client has left')), READ_ON_MS);
  };

  /**
   * The proxy doesn't know how much a model can write. So a limit of its own is lowered until the provider takes it.
   */
  private async sendWithinLimit(): Promise<CloseCallInput> {
    const { route, upstream, model, demand } = this.admitted;
    const limitKey = `${upstream.url} ${model}`;
    const isOwnLimit = demand.outputLimit === undefined;
    let limit = this.limitToSet();
    if (limit !== undefined && isOwnLimit) limit = Math.min(limit, acceptedLimits.get(limitKey) ?? Infinity);

    for (let isLowered = false; ; isLowered = true) {
      const { body, hidesUsage } = this.bodyWith(limit);
      const { headers } = this.request;
      const reply = await upstream.send(route, { method: 'POST', headers, body, signal: this.cutOff.signal });
      this.status = reply.statusCode;
      if (reply.statusCode < 300) {
        if (isLowered) acceptedLimits.set(limitKey, limit);
        return this.relay(reply, hidesUsage);
      }

      const providerMessage = await readError(reply);
      const mayLower = isOwnLimit && reply.statusCode === 400;
      limit = mayLower ? lowerOutputLimit(limit, { problem: 'refused', providerMessage }) : undefined;
      if (limit === undefined) return this.relayError(reply, providerMessage);
      this.status = undefined;
    }
  }

  /** Under a cap, even a request's own limit is set again if the upstream might overlook it. */
  private limitToSet(): number | undefined {
    const { api, body, call, demand } = this.admitted;
    const mayBeIgnored = call.isCapped && api.mayIgnoreLimit?.(body, { isOpenAi: this.isOpenAi });
    return call.maxOutputTokens ?? (mayBeIgnored ? demand.outputLimit : undefined);
  }

  private get isOpenAi(): boolean {
    return this.admitted.upstream.provider === 'openai';
  }

  /** A request that needs no change is sent byte for byte. */
  private bodyWith(limit: number | undefined): { body: Buffer | string; hidesUsage: boolean } {
    const { api, bytes, body } = this.admitted;
    const hidesUsage = api.streamUsage?.request(body) !== undefined;
    if (limit === undefined && !hidesUsage) return { body: bytes, hidesUsage };

    const json = new TextDecoder().decode(bytes);
    const mayRound = LONG_NUMBER.test(json);
    let changed = mayRound ? (parseWithLargeNumbers(json) as JsonObject) : body;
    changed = api.streamUsage?.request(changed) ?? changed;
    if (limit !== undefined && api.withOutputLimit) {
      changed = api.withOutputLimit(changed, limit, { isOpenAi: this.isOpenAi });
    }
    return { body: mayRound ? stringifyWithLargeNumbers(changed) : JSON.stringify(changed), hidesUsage };
  }

  private async relay(reply: Dispatcher.ResponseData, hidesUsage: boolean): Promise<CloseCallInput> {
    const { response, digest } = this;
    const relay = { api: this.admitted.api, chunks: reply.body, response, digest };
    const isEventStream = String(reply.headers['content-type']).startsWith('text/event-stream');
    response.writeHead(reply.statusCode, relayedHeadersOf(reply));
    if (isEventStream) {
      response.flushHeaders();
      await relayEventStream(relay, hidesUsage);
    } else {
      await relayJson(relay);
    }

    const isWhole = !digest.hasFailed && (!isEventStream || digest.finishReasons.size > 0);
    const report = await this.reportWithUsage(isWhole ? 'succeeded' : 'failed');
    if (this.request.headers.te?.includes('trailers')) {
      response.addTrailers({ [PROXY_TOKENS_TRAILER]: String(report.usage.inputTokens + report.usage.outputTokens) });
    }
    response.end();
    return report;
  }

  /** A provider charges nothing for a request that it refuses. Its refusal may quote its key. */
  private relayError(reply: Dispatcher.ResponseData, providerMessage: string): CloseCallInput {
    const { statusCode: status } = reply;
    const text = this.redactKeys(providerMessage);
    this.digest.fail(text || `HTTP ${status}`);
    if (status >= 400) this.response.writeHead(status, relayedHeadersOf(reply)).end(text);
    else this.refuse(`answered with a redirect (HTTP ${status}), which is not followed; configure its final address`);
    return { outcome: 'failed', status };
  }

  private async handleBreak(error: unknown): Promise<CloseCallInput> {
    const { response, status } = this;
    const cause = this.redactKeys(messageOf(error));
    this.digest.fail(cause);
    // A client that has had a part of the reply must not take that part for the whole.
    if (response.headersSent) response.destroy();
    else this.refuse(`gave no answer: ${cause}`);

    const isFree = status === undefined ? hasNotConnected(error) : status >= 300;
    return isFree ? { outcome: 'failed', status } : this.reportWithUsage('failed');
  }

  private refuse(whatHappened: string): void {
    const { route, upstream } = this.admitted;
    const detail = `The provider ${upstream.provider} ${whatHappened}`;
    sendRefusal(
      this.response,
      route.provider,
      new WakelineError('unavailable', detail, { reason: 'provider_unreachable' }),
    );
  }

  private async reportWithUsage(
    outcome: 'succeeded' | 'failed',
  ): Promise<CloseCallInput & Awaited<ReturnType<typeof usageOf>>> {
    const { digest, status } = this;
    const used = await usageOf(this.admitted.api, digest, this.admitted.demand);
    return {
      outcome: this.hasClientLeft ? 'abandoned' : outcome,
      ...used,
      status,
      tools: recordedToolsOf(digest.toolNames),
    };
  }
}

async function readError({ body }: Dispatcher.ResponseData): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_ERROR_BYTES) break;
  }
  return Buffer.concat(chunks).toString();
}
