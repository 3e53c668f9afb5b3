export const COMMANDS = 'wakeline.v1.cmd.';
export const QUERY = 'wakeline.v1.query.';
export const LIVE = 'wakeline.v1.event.';
export const LOG = 'wakeline.log.';
/** What services say to each other. It is no part of the contract. */
export const INTERNAL = 'wakeline.internal.';

/** Header names, the same over HTTP and NATS. */
export const HEADER = {
  commandId: 'Idempotency-Key',
  correlationId: 'Correlation-Id',
  causationId: 'Causation-Id',
  traceparent: 'traceparent',
  authorization: 'Authorization',
} as const;

export const ERROR_HEADER = 'Nats-Service-Error';
export const STATUS_HEADER = 'Nats-Service-Error-Code';

export function commandSubject(kind: string, id: string, verb: string): string {
  return `${COMMANDS}${kind}.${id}.${verb}`;
}

export function viewSubject(view: string, verb: 'get' | 'rebuild' | 'digests'): string {
  return `${INTERNAL}view.${view}.${verb}`;
}

export function querySubject(kind: string, verb: string): string {
  return `${QUERY}${kind}.${verb}`;
}
