// The NATS subjects that the services and their clients use.

/** `<kind>.<id>.<verb>` follows. */
export const COMMAND_SUBJECT_PREFIX = 'wakeline.v1.cmd.';
/** `<kind>.<verb>` follows. */
export const QUERY_SUBJECT_PREFIX = 'wakeline.v1.query.';
/** Where the log stores events. `<kind>.<id>` follows. */
export const LOG_SUBJECT_PREFIX = 'wakeline.log.';
/** Where the log republishes each event that it has stored. `<kind>.<id>` follows. */
export const LIVE_EVENT_SUBJECT_PREFIX = 'wakeline.v1.event.';
/** Where the draft store keeps the chunks of a reply that is being streamed. `<conversation>.<lease>` follows. */
export const DRAFT_SUBJECT_PREFIX = 'wakeline.draft.';
/** Where the draft store republishes each chunk that it has stored. */
export const LIVE_DRAFT_SUBJECT_PREFIX = 'wakeline.v1.stream.conversation.';
/** Messages between the services. These subjects are not part of the public API. */
export const INTERNAL_SUBJECT_PREFIX = 'wakeline.internal.';

export function commandSubject(kind: string, id: string, verb: string): string {
  return `${COMMAND_SUBJECT_PREFIX}${kind}.${id}.${verb}`;
}

export function querySubject(kind: string, verb: string): string {
  return `${QUERY_SUBJECT_PREFIX}${kind}.${verb}`;
}

/** The subject of an internal request to the service that keeps a view. */
export function viewSubject(view: string, verb: ViewVerb): string {
  return `${INTERNAL_SUBJECT_PREFIX}view.${view}.${verb}`;
}

/** What lifecycle and `wakeline verify` can ask of a view. */
type ViewVerb = 'get' | 'rebuild' | 'digests' | 'size' | 'finished' | 'count-finished' | 'events-by-kind';
