import { SpanKind } from '@opentelemetry/api';
import { failSpan, startSpan, traceparentIn, type Host } from '@wakeline/service';
import type { Telemetry } from '../environment.js';

/** The kernel's metrics in Prometheus, and its spans in OpenTelemetry. */
export function telemetryOf(host: Host): Telemetry {
  const conflicts = host.counter('append_conflicts', 'Appends that lost a race, and were decided again');
  const expiredLeases = host.counter('leases_expired', 'Leases that ended because their holder fell silent');
  const erasedByRule = host.counter('retention_erased', 'Entities that retention rules have deleted', ['kind']);
  return {
    countConflict: () => conflicts.inc(),
    countExpiredLease: () => expiredLeases.inc(),
    countErasedByRule: (kind, count) => erasedByRule.inc({ kind }, count),
    startAppendSpan,
  };
}

const startAppendSpan: Telemetry['startAppendSpan'] = ({ kind, subject, type }, parent) => {
  const attributes = {
    'messaging.system': 'nats',
    'messaging.destination.name': subject,
    'cloudevents.event_type': type,
  };
  const span = startSpan(`append ${kind}`, { kind: SpanKind.PRODUCER, attributes }, parent);
  return {
    traceparent: traceparentIn(span),
    end(appended) {
      span.setAttribute('wakeline.position', appended);
      span.end();
    },
    fail(error) {
      failSpan(span, error);
      span.end();
    },
  };
};
