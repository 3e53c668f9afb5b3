// The NATS subjects that the services and their clients use.

/** `<kind>.<id>.<verb>` follows. */
export const COMMANDS = 'wakeline.v1.cmd.';
/** `<kind>.<verb>` follows. */
export const QUERY = 'wakeline.v1.query.';
/** Where the log stores events. `<kind>.<id>` follows. */
export const LOG = 'wakeline.log.';
/** Where the log republishes each event that it has stored. `<kind>.<id>` follows. */
export const LIVE = 'wakeline.v1.event.';
/** Where the draft store keeps the chunks of a reply that is being streamed. `<conversation>.<lease>` follows. */
export const DRAFT = 'wakeline.draft.';
/** Where the draft store republishes each chunk that it has stored. */
export const LIVE_DRAFT = 'wakeline.v1.stream.conversation.';
/** Messages between the services. These subjects are not part of the public API. */
export const INTERNAL = 'wakeline.internal.';

export function commandSubject(kind: string, id: string, verb: string): string {
  return `${COMMANDS}${kind}.${id}.${verb}`;
}

export function querySubject(kind: string, verb: string): string {
  return `${QUERY}${kind}.${verb}`;
}

/** The subject of an internal request to the service that keeps a view. */
export function viewSubject(view: string, verb: 'get' | 'rebuild' | 'digests'): string {
  return `${INTERNAL}view.${view}.${verb}`;
}
