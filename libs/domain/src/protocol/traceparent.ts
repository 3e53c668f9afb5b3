// Reads and writes the `traceparent` header of W3C Trace Context, which links spans across processes.

/** The fields are the version, the trace's id, the span's id and the flags, all in hex. */
const TRACEPARENT = /^[\da-f]{2}-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})$/;
const SAMPLED_FLAG = 1;

/** A span's identity, in the shape that OpenTelemetry takes. */
export interface SpanIds {
  traceId: string;
  spanId: string;
  traceFlags: number;
  isRemote?: boolean;
}

/** Returns undefined for a missing or malformed header, since the standard tells a receiver to ignore such a header. */
export function spanOf(traceparent: string | undefined): SpanIds | undefined {
  const [, traceId, spanId, flags = ''] = TRACEPARENT.exec(traceparent ?? '') ?? [];
  if (!traceId || !spanId) return undefined;
  return { traceId, spanId, traceFlags: parseInt(flags, 16), isRemote: true };
}

export function traceparentOf({ traceId, spanId, traceFlags }: SpanIds): string {
  return `00-${traceId}-${spanId}-0${traceFlags & SAMPLED_FLAG}`;
}
