import { context, INVALID_SPAN_CONTEXT, isSpanContextValid, SpanStatusCode, trace } from '@opentelemetry/api';
import type { Context, ProxyTracerProvider, Span, SpanOptions } from '@opentelemetry/api';
import { messageOf, spanOf, traceparentOf, WakelineError } from '@wakeline/domain';

const tracer = trace.getTracer('wakeline');
const NO_SPAN = trace.wrapSpanContext(INVALID_SPAN_CONTEXT);

/** Without an SDK the API records nothing, but would still make a span and a context for each call. */
function isTracing(): boolean {
  return (trace.getTracerProvider() as ProxyTracerProvider).getDelegateTracer('wakeline') !== undefined;
}

export function startSpan(name: string, options: SpanOptions, parent: Context): Span {
  return isTracing() ? tracer.startSpan(name, options, parent) : NO_SPAN;
}

export function inSpan<T>(
  name: string,
  options: SpanOptions,
  work: (span: Span) => Promise<T>,
  parent: Context = context.active(),
): Promise<T> {
  if (!isTracing()) return work(NO_SPAN);
  return tracer.startActiveSpan(name, options, parent, async (span) => {
    try {
      return await work(span);
    } catch (error) {
      failSpan(span, error);
      throw error;
    } finally {
      span.end();
    }
  });
}

/** A refusal is an answer and no fault of ours, so only a 5xx marks the span as failed. */
export function failSpan(span: Span, error: unknown): void {
  const known = error instanceof WakelineError ? error : undefined;
  span.setAttribute('error.type', known?.code ?? 'internal');
  if ((known?.status ?? 500) >= 500) span.setStatus({ code: SpanStatusCode.ERROR, message: messageOf(error) });
}

/** There is none while tracing is off. */
export function traceparentIn(span: Span | undefined): string | undefined {
  const ids = span?.spanContext();
  return ids && isSpanContextValid(ids) ? traceparentOf(ids) : undefined;
}

/** For a log line: the ids of the active span, or else of the caller's. */
export function traceFields(callers?: string): { trace_id?: string; span_id?: string } {
  const span = spanOf(traceparentIn(trace.getActiveSpan()) ?? callers);
  return span ? { trace_id: span.traceId, span_id: span.spanId } : {};
}
