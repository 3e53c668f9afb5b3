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

/** How often the client of a live stream wants a sign of life, in milliseconds. */
export const KEEP_ALIVE_HEADER = 'Wakeline-Keep-Alive-Ms';
/** Proxies commonly close a connection after 60 s of silence, so the longest pause is well below that. */
const KEEP_ALIVE_MS = { shortest: 1000, longest: 15_000 } as const;

/** The pause that a stream really has when its client asks for this one. */
export function keepAliveFor(wantedMs: number | undefined): number {
  return Math.max(KEEP_ALIVE_MS.shortest, Math.min(wantedMs || Infinity, KEEP_ALIVE_MS.longest));
}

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
