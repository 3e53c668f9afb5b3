// The headers of Wakeline's requests and replies, and how their values are computed.

/** The request headers that have the same names over HTTP and NATS. */
export const HEADER = {
  commandId: 'Idempotency-Key',
  correlationId: 'Correlation-Id',
  causationId: 'Causation-Id',
  traceparent: 'traceparent',
  tracestate: 'tracestate',
  authorization: 'Authorization',
} as const;

/** A reply over NATS has these two headers if it reports an error. The second header has the HTTP status. */
export const ERROR_HEADER = 'Nats-Service-Error';
export const STATUS_HEADER = 'Nats-Service-Error-Code';

/** How often the client of a live stream wants a keep-alive message, in milliseconds. */
export const KEEP_ALIVE_HEADER = 'Wakeline-Keep-Alive-Ms';

const MIN_KEEP_ALIVE_MS = 1000;
/** Proxies commonly close a connection after 60 s of silence, so the longest interval is well below that. */
const MAX_KEEP_ALIVE_MS = 15_000;

/** The keep-alive interval that a live stream really has when its client asks for `requestedMs`. */
export function keepAliveFor(requestedMs: number | undefined): number {
  if (!requestedMs) return MAX_KEEP_ALIVE_MS;
  return Math.max(MIN_KEEP_ALIVE_MS, Math.min(requestedMs, MAX_KEEP_ALIVE_MS));
}

/**
 * When a command was sent, by its sender's own clock. Lifecycle drops a command that was delayed for so long that the
 * sender has given up on it, and may have sent it again.
 */
export const SENT_HEADER = 'Wakeline-Sent';

/**
 * The value of `SENT_HEADER`: a name for the sender's monotonic clock, and that clock's time. Lifecycle compares only
 * times of one clock. A monotonic clock stops while a laptop sleeps, so the name includes the clock's offset from the
 * wall clock, and changes after a sleep.
 */
export function sentStamp(sender: string, wallMs: number, monotonicMs: number): string {
  const offsetSeconds = Math.round((wallMs - monotonicMs) / 1000);
  return `${sender}.${offsetSeconds} ${Math.round(monotonicMs)}`;
}
