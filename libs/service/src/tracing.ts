import { context, isSpanContextValid, SpanStatusCode, trace, type Context, type Span } from '@opentelemetry/api';
import type { SpanOptions } from '@opentelemetry/api';
import { messageOf, spanOf, traceparentOf, WakelineError } from '@wakeline/domain';

const tracer = trace.getTracer('wakeline');

/** Runs work in a span. A refusal is an answer and no fault of ours, so only a 5xx marks the span as failed. */
export function inSpan<T>(
  name: string,
  options: SpanOptions,
  work: (span: Span) => Promise<T>,
  parent: Context = context.active(),
): Promise<T> {
  return tracer.startActiveSpan(name, options, parent, async (span) => {
    try {
      return await work(span);
    } catch (error) {
      const known = error instanceof WakelineError ? error : undefined;
      span.setAttribute('error.type', known?.code ?? 'internal');
      if ((known?.status ?? 500) >= 500) span.setStatus({ code: SpanStatusCode.ERROR, message: messageOf(error) });
      throw error;
    } finally {
      span.end();
    }
  });
}

/** The active span as a `traceparent`. There is none while tracing is off. */
export function activeTraceparent(): string | undefined {
  const span = trace.getActiveSpan()?.spanContext();
  return span && isSpanContextValid(span) ? traceparentOf(span) : undefined;
}

/** For a log line: the ids of the active span, or else of the caller's. */
export function traceFields(callers?: string): { trace_id?: string; span_id?: string } {
  const span = spanOf(activeTraceparent() ?? callers);
  return span ? { trace_id: span.traceId, span_id: span.spanId } : {};
}
