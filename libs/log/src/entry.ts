import { hash } from 'node:crypto';
import {
  CloudEvent,
  ERASED_EVENT,
  eventType,
  KINDS,
  LOG_SUBJECT_PREFIX,
  readChange,
  WakelineError,
  type Change,
} from '@wakeline/domain';

/** One message of the log, as stored. Nothing about its body is known yet. */
export interface Entry {
  position: number;
  subject: string;
  body: Uint8Array;
}

/** The last event of one entity's hash chain. Each event holds the hash of the event before it, as `prevhash`. */
export interface Head {
  position: number;
  revision: number;
  hash: string;
}

/** An entry that is a valid next event of its entity. */
export interface Link {
  kind: string;
  id: string;
  head: Head;
  event: CloudEvent;
  /** The event's name and validated data, which is what a fold takes. */
  change: Change;
  /** The event's JSON, as stored. */
  text: string;
}

/** Why an entry can't be folded into its entity. */
export interface Fault {
  /**
   * `quarantined` means that the entry is not a valid next event.
   * `newer_event` means that it continues the chain, but has a type that this release doesn't know.
   */
  fault: 'quarantined' | 'newer_event';
  detail: string;
  position: number;
  /** The end of the valid part of the chain. */
  previous: Head | undefined;
}

/** Where a restore puts a placeholder for each missing position, until it purges them. */
export const GAP_SUBJECT = `${LOG_SUBJECT_PREFIX}_gap`;

/** `wakeline.log.<kind>.<id>` */
const ENTITY_SUBJECT = /^wakeline\.log\.([A-Za-z0-9][\w-]{0,127})\.([A-Za-z0-9][\w-]{0,127})$/;
/** Accepts what `CloudEvent` accepts, but is faster, because it copies none of the event's data. */
const Envelope = CloudEvent.extend({ data: CloudEvent.pick({}).strip() }).strip();
/** By the name of each kind that can be erased, the type of its tombstone. */
const TOMBSTONE_TYPES = new Map(
  KINDS.flatMap(({ name, erasure }) => (erasure ? [[name, eventType(name, erasure.tombstone)] as const] : [])),
);
const MAX_SHOWN_SUBJECT_CHARS = 256;
const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

export function sha256(data: Uint8Array | string): string {
  return hash('sha256', data);
}

export function logSubject(kind: string, id: string): string {
  return `${LOG_SUBJECT_PREFIX}${kind}.${id}`;
}

/** The entity that a subject names, if it names one. */
export function entityOf(subject: string): { kind: string; id: string } | undefined {
  const [, kind, id] = ENTITY_SUBJECT.exec(subject) ?? [];
  return kind && id ? { kind, id } : undefined;
}

/** The event in an entry, and its JSON text. It returns nothing if the body is not a CloudEvent. */
export function parseEntry({ body }: Entry): { event: CloudEvent; text: string } | undefined {
  try {
    const text = utf8.decode(body);
    const event: unknown = JSON.parse(text);
    return Envelope.safeParse(event).success ? { event: event as CloudEvent, text } : undefined;
  } catch {
    return undefined;
  }
}

/** Searches an entry's bytes, which is much cheaper than parsing them. */
export function bodyIncludes({ body }: Entry, text: string | Buffer): boolean {
  return Buffer.from(body.buffer, body.byteOffset, body.length).includes(text);
}

export function isTombstone(kindName: string, { type }: CloudEvent): boolean {
  return type === TOMBSTONE_TYPES.get(kindName);
}

/** The event in an entry, if that event is its entity's tombstone. */
export function tombstoneIn(entry: Entry): CloudEvent | undefined {
  const type = TOMBSTONE_TYPES.get(entityOf(entry.subject)?.kind ?? '');
  return type === undefined ? undefined : eventOfTypeIn(entry, type);
}

/** Whether an entry shows that its entity is deleted: the entry is the tombstone, or the `erased` event after it. */
export function isTombstoned(entry: Entry): boolean {
  const kind = entityOf(entry.subject)?.kind ?? '';
  const tombstoneType = TOMBSTONE_TYPES.get(kind);
  if (tombstoneType === undefined) return false;
  return [tombstoneType, eventType(kind, ERASED_EVENT)].some((type) => eventOfTypeIn(entry, type));
}

/** Nearly all entries are of other types, and a search of their bytes shows that without parsing them. */
function eventOfTypeIn(entry: Entry, type: string): CloudEvent | undefined {
  const event = bodyIncludes(entry, type) ? parseEntry(entry)?.event : undefined;
  return event?.type === type ? event : undefined;
}

/** Checks that an entry is the valid next event after `previous`. Every reader of the log validates entries here. */
export function link(entry: Entry, previous: Head | undefined): Link | Fault {
  const { position, subject } = entry;
  const invalid = (problem: string): Fault => ({
    fault: 'quarantined',
    position,
    previous,
    detail: `the message at position ${position} on ${subject.slice(0, MAX_SHOWN_SUBJECT_CHARS)} ${problem}`,
  });

  const entity = entityOf(subject);
  if (!entity) return invalid('names no entity');
  const { kind, id } = entity;

  const parsed = parseEntry(entry);
  if (!parsed) return invalid('is not an event');
  const { event, text } = parsed;
  if (!continuesChain(kind, event, previous)) return invalid('does not follow from the event before it');
  if (!event.source.endsWith(`/${id}`)) return invalid('is an event of another entity');

  const change = readChange(kind, event);
  if (change === 'invalid') return invalid(`is not a valid ${event.type}`);
  if (change === 'unknown_type') {
    const detail = `the event at position ${position} has the type ${event.type}, which needs a newer Wakeline`;
    return { fault: 'newer_event', detail, position, previous };
  }
  return { kind, id, event, change, text, head: { position, revision: event.revision, hash: sha256(entry.body) } };
}

function continuesChain(kind: string, event: CloudEvent, previous: Head | undefined): boolean {
  const missingCount = event.revision - 1 - (previous?.revision ?? 0);
  if (missingCount === 0) return event.prevhash === previous?.hash;
  // Only a tombstone may skip revisions, because the events before a tombstone are erased.
  return missingCount > 0 && isTombstone(kind, event);
}

/** The error for a command or a query about an entity whose history has a fault. */
export function faultError(kind: string, id: string, cause: Pick<Fault, 'fault' | 'detail'>): WakelineError {
  const problem = cause.fault === 'quarantined' ? 'is quarantined' : "can't be read";
  return new WakelineError('unavailable', `The ${kind} ${id} ${problem}: ${cause.detail}`, {
    reason: cause.fault,
    cause,
  });
}
