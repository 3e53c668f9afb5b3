import type { IncomingHttpHeaders } from 'node:http';
import { propagation, ROOT_CONTEXT, SpanKind, SpanStatusCode, type Span } from '@opentelemetry/api';
import type { CallSummary, CloseCallInput } from '@wakeline/domain';
import { genAiAttributesOf } from '@wakeline/models';
import { startSpan, type Host } from '@wakeline/service';
import { Gauge, type Counter } from 'prom-client';
import type { ReplyDigest } from './replies/reply-digest.js';
import type { Caller } from './requests/callers.js';
import type { Upstream } from './upstreams.js';

/** The proxy's metrics. No label is a model or an agent, since callers choose those. `spend` has both. */
export class ProxyMetrics {
  readonly refusals: Counter;
  readonly unrecorded: Counter;
  private readonly calls: Counter;
  private readonly tokens: Counter;
  private readonly cost: Counter;

  constructor(host: Host, countOpenRequests: () => number) {
    this.refusals = host.counter('proxy_refusals', 'Requests that the proxy answered with an error of its own', [
      'reason',
    ]);
    this.unrecorded = host.counter('proxy_unrecorded', 'Calls whose cost or transcript could not be stored', ['part']);
    // Prometheus sees no increase in a series that begins at 1, so the alerts would miss the first failure.
    for (const part of ['cost', 'transcript']) this.unrecorded.inc({ part }, 0);
    this.calls = host.counter('proxy_calls', 'Calls that went to a provider', ['provider', 'outcome']);
    this.tokens = host.counter('proxy_tokens', 'The tokens of those calls', ['provider', 'type']);
    this.cost = host.counter('proxy_cost_usd', 'The cost of those calls', ['provider']);
    new Gauge({
      name: 'wakeline_proxy_open_requests',
      help: 'Requests that the proxy is serving',
      registers: [host.metrics],
      collect() {
        this.set(countOpenRequests());
      },
    });
  }

  countCall(provider: string, { outcome, usage }: CloseCallInput, closed: CallSummary | undefined): void {
    this.calls.inc({ provider, outcome });
    this.tokens.inc({ provider, type: 'input' }, usage?.inputTokens ?? 0);
    this.tokens.inc({ provider, type: 'output' }, usage?.outputTokens ?? 0);
    this.cost.inc({ provider }, closed?.costUsd ?? 0);
    if (!closed) this.unrecorded.inc({ part: 'cost' });
  }
}

/** Starts a call's span, by OpenTelemetry's conventions for generative AI, in the trace of the caller's request. */
export function startCallSpan(
  call: { operation: string; model: string; upstream: Upstream; caller: Caller },
  headers: IncomingHttpHeaders,
): Span {
  const { operation, model, upstream, caller } = call;
  const attributes = {
    ...genAiAttributesOf(operation, { provider: upstream.provider, modelId: model }),
    'gen_ai.agent.id': caller.agent,
    'server.address': new URL(upstream.url).hostname,
    'enduser.id': caller.owner,
  };
  return startSpan(
    `${operation} ${model}`,
    { kind: SpanKind.CLIENT, attributes },
    propagation.extract(ROOT_CONTEXT, headers),
  );
}

/** A span has no prompt and no reply, because more people can read traces than transcripts. */
export function describeEnding(span: Span, { outcome, usage, status }: CloseCallInput, digest: ReplyDigest): void {
  span.setAttributes({
    'gen_ai.response.id': digest.id,
    'gen_ai.response.model': digest.model,
    'gen_ai.response.finish_reasons': [...digest.finishReasons],
    'gen_ai.usage.input_tokens': usage?.inputTokens,
    'gen_ai.usage.cache_read.input_tokens': usage?.cachedTokens,
    'gen_ai.usage.cache_creation.input_tokens': usage?.cacheWriteTokens,
    'gen_ai.usage.output_tokens': usage?.outputTokens,
  });
  if (outcome !== 'failed') return;
  span.setAttribute('error.type', status !== undefined && status >= 300 ? String(status) : 'broken_reply');
  span.setStatus({ code: SpanStatusCode.ERROR });
}
