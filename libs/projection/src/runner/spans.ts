import { ROOT_CONTEXT, SpanKind, trace } from '@opentelemetry/api';
import { spanOf } from '@wakeline/domain';
import type { TracedEvent } from '../schema/committer.js';

/**
 * Adds a span to the OpenTelemetry trace of each event that a view has just committed, so that the trace of a command
 * shows when the view caught up with it. Each span lasts from the start of the transaction until now.
 */
export function recordSpans(viewName: string, events: readonly TracedEvent[], startMs: number): void {
  const tracer = trace.getTracer('wakeline');
  for (const { position, traceparent } of events) {
    const parent = spanOf(traceparent);
    if (!parent) continue;

    const options = { kind: SpanKind.CONSUMER, startTime: startMs, attributes: { 'wakeline.position': position } };
    const context = trace.setSpanContext(ROOT_CONTEXT, parent);
    tracer.startSpan(`project ${viewName}`, options, context).end();
  }
}
