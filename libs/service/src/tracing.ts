import { context, INVALID_SPAN_CONTEXT, isSpanContextValid, SpanStatusCode, trace } from '@opentelemetry/api';
import type { Context, ProxyTracerProvider, Span, SpanOptions } from '@opentelemetry/api';
import { messageOf, parseTraceparent, formatTraceparent, WakelineError } from '@wakeline/domain';

const tracer = trace.getTracer('wakeline');
const NO_SPAN = trace.wrapSpanContext(INVALID_SPAN_CONTEXT);

/**
 * Whether an OpenTelemetry SDK is installed. Without one nothing is recorded, but the API would still create a span and
 * a context for each call.
 */
function isTracing(): boolean {
  return (trace.getTracerProvider() as ProxyTracerProvider).getDelegateTracer('wakeline') !== undefined;
}

export function startSpan(name: string, options: SpanOptions, parent: Context): Span {
  return isTracing() ? tracer.startSpan(name, options, parent) : NO_SPAN;
}

/** Runs work in a new active span, and records the work's failure on that span. */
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

/** Records an error on a span. A refusal is a normal answer, so only a 5xx error marks the span as failed. */
export function failSpan(span: Span, error: unknown): void {
  const wakelineError = error instanceof WakelineError ? error : undefined;
  span.setAttribute('error.type', wakelineError?.code ?? 'internal');
  if ((wakelineError?.status ?? 500) >= 500) span.setStatus({ code: SpanStatusCode.ERROR, message: messageOf(error) });
}

/** A span's W3C `traceparent`. There is none while tracing is off. */
export function traceparentIn(span: Span | undefined): string | undefined {
  const ids = span?.spanContext();
  return ids && isSpanContextValid(ids) ? formatTraceparent(ids) : undefined;
}

/** The trace ids for a log line. They are the active span's, or else the caller's. */
export function traceFields(callerTraceparent?: string): { trace_id?: string; span_id?: string } {
  const span = parseTraceparent(traceparentIn(trace.getActiveSpan()) ?? callerTraceparent);
  return span ? { trace_id: span.traceId, span_id: span.spanId } : {};
}
