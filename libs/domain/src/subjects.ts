export const COMMANDS = 'wakeline.v1.cmd.';
export const QUERY = 'wakeline.v1.query.';
export const LIVE = 'wakeline.v1.event.';
export const LOG = 'wakeline.log.';
/** The stream buffer: `<conversation>.<lease>` follows. */
export const DRAFT = 'wakeline.draft.';
/** Where the buffer republishes what it has stored. */
export const LIVE_DRAFT = 'wakeline.v1.stream.conversation.';
/** What services say to each other. It is no part of the contract. */
export const INTERNAL = 'wakeline.internal.';

/** Header names, the same over HTTP and NATS. */
export const HEADER = {
  commandId: 'Idempotency-Key',
  correlationId: 'Correlation-Id',
  causationId: 'Causation-Id',
  traceparent: 'traceparent',
  tracestate: 'tracestate',
  authorization: 'Authorization',
} as const;

export const ERROR_HEADER = 'Nats-Service-Error';
export const STATUS_HEADER = 'Nats-Service-Error-Code';

/** When a command was sent, by its sender's own clock. Lifecycle drops one that was held up until its sender gave up. */
export const SENT_HEADER = 'Wakeline-Sent';

/** The clock's name changes whenever the sender's two clocks part, as when a laptop sleeps. */
export function sentStamp(sender: string, wallMs: number, steadyMs: number): string {
  return `${sender}.${Math.round((wallMs - steadyMs) / 1000)} ${Math.round(steadyMs)}`;
}

export function commandSubject(kind: string, id: string, verb: string): string {
  return `${COMMANDS}${kind}.${id}.${verb}`;
}

export function viewSubject(view: string, verb: 'get' | 'rebuild' | 'digests'): string {
  return `${INTERNAL}view.${view}.${verb}`;
}

export function querySubject(kind: string, verb: string): string {
  return `${QUERY}${kind}.${verb}`;
}
