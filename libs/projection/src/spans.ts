import { ROOT_CONTEXT, SpanKind, trace } from '@opentelemetry/api';
import { spanOf } from '@wakeline/domain';

/** An event that was committed to a view, and the trace that it was written in. */
export interface Traced {
  position: number;
  traceparent: string;
}

/** Continues each event's trace with a span from its transaction's beginning to its commit. */
export function recordSpans(view: string, events: readonly Traced[], startTime: number): void {
  const tracer = trace.getTracer('wakeline');
  for (const { position, traceparent } of events) {
    const parent = spanOf(traceparent);
    const options = { kind: SpanKind.CONSUMER, startTime, attributes: { 'wakeline.position': position } };
    if (parent) tracer.startSpan(`project ${view}`, options, trace.setSpanContext(ROOT_CONTEXT, parent)).end();
  }
}
