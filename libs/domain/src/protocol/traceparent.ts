const TRACEPARENT = /^[\da-f]{2}-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})$/;

/** A span's identity, in the shape that OpenTelemetry takes. */
export interface SpanIds {
  traceId: string;
  spanId: string;
  traceFlags: number;
  isRemote?: boolean;
}

/** Nothing for a header that can't be read, which W3C Trace Context has a receiver ignore. */
export function spanOf(traceparent: string | undefined): SpanIds | undefined {
  const [, traceId, spanId, flags = ''] = TRACEPARENT.exec(traceparent ?? '') ?? [];
  return traceId && spanId ? { traceId, spanId, traceFlags: parseInt(flags, 16), isRemote: true } : undefined;
}

export function traceparentOf({ traceId, spanId, traceFlags }: SpanIds): string {
  return `00-${traceId}-${spanId}-0${traceFlags & 1}`;
}
