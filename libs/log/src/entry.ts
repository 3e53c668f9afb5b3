import { hash } from 'node:crypto';
import { CloudEvent, eventType, KINDS, LOG, readChange, WakelineError, type Change } from '@wakeline/domain';

/** One message of the log, as stored. Nothing about its body is known yet. */
export interface Entry {
  position: number;
  subject: string;
  body: Uint8Array;
}

/** The end of one entity's chain. */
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
  change: Change;
  text: string;
}

export interface Fault {
  /** `quarantined`: no valid event. `newer_event`: a well-chained one of a type that this release doesn't know. */
  fault: 'quarantined' | 'newer_event';
  detail: string;
  position: number;
  /** The end of the sound part of the chain. */
  previous: Head | undefined;
}

/** Where a restore puts a placeholder for each missing position, until it purges them. */
export const GAP_SUBJECT = `${LOG}_gap`;

const ENTITY_SUBJECT = /^wakeline\.log\.([A-Za-z0-9][\w-]{0,127})\.([A-Za-z0-9][\w-]{0,127})$/;
/** It accepts what `CloudEvent` does, without copying the parts that it doesn't look into. */
const Envelope = CloudEvent.extend({ data: CloudEvent.pick({}).strip() }).strip();
/** A tombstone has no content, so a larger message need not be parsed to know that it is none. */
const TOMBSTONE_BYTES = 16 * 1024;
const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

export function sha256(data: Uint8Array | string): string {
  return hash('sha256', data);
}

export function logSubject(kind: string, id: string): string {
  return `${LOG}${kind}.${id}`;
}

/** The entity that a subject names, if it names one. */
export function entityOf(subject: string): { kind: string; id: string } | undefined {
  const [, kind, id] = ENTITY_SUBJECT.exec(subject) ?? [];
  return kind && id ? { kind, id } : undefined;
}

export function parseEntry({ body }: Entry): { event: CloudEvent; text: string } | undefined {
  try {
    const text = utf8.decode(body);
    const event: unknown = JSON.parse(text);
    return Envelope.safeParse(event).success ? { event: event as CloudEvent, text } : undefined;
  } catch {
    return undefined;
  }
}

export function isTombstone(kindName: string, { type }: CloudEvent): boolean {
  const tombstone = KINDS.find((kind) => kind.name === kindName)?.erasure?.tombstone;
  return tombstone !== undefined && type === eventType(kindName, tombstone);
}

/** Whether an entry is its entity's tombstone, or the event after it. */
export function isTombstoned(entry: Entry): boolean {
  const kind = entityOf(entry.subject)?.kind ?? '';
  if (!KINDS.some(({ name, erasure }) => name === kind && erasure)) return false;
  const event = entry.body.length <= TOMBSTONE_BYTES ? parseEntry(entry)?.event : undefined;
  return event !== undefined && (isTombstone(kind, event) || event.type === eventType(kind, 'erased'));
}

/** Checks an entry against the end of its entity's chain. Every reader of the log judges entries here. */
export function link(entry: Entry, previous: Head | undefined): Link | Fault {
  const { position, subject } = entry;
  const invalid = (why: string): Fault => ({
    fault: 'quarantined',
    position,
    previous,
    detail: `the message at position ${position} on ${subject.slice(0, 256)} ${why}`,
  });
  const entity = entityOf(subject);
  if (!entity) return invalid('names no entity');
  const { kind, id } = entity;
  const parsed = parseEntry(entry);
  if (!parsed) return invalid('is not an event');
  const { event, text } = parsed;
  const missing = event.revision - 1 - (previous?.revision ?? 0);
  const follows = missing === 0 ? event.prevhash === previous?.hash : missing > 0 && isTombstone(kind, event);
  if (!follows) return invalid('does not follow from the event before it');
  if (!event.source.endsWith(`/${id}`)) return invalid('is an event of another entity');
  const change = readChange(kind, event);
  if (change === 'invalid') return invalid(`is not a valid ${event.type}`);
  if (change === 'unknown_type') {
    const detail = `the event at position ${position} has the type ${event.type}, which needs a newer Wakeline`;
    return { fault: 'newer_event', detail, position, previous };
  }
  return { kind, id, event, change, text, head: { position, revision: event.revision, hash: sha256(entry.body) } };
}

export function faultError(kind: string, id: string, cause: Pick<Fault, 'fault' | 'detail'>): WakelineError {
  const what = cause.fault === 'quarantined' ? 'is quarantined' : "can't be read";
  return new WakelineError('unavailable', `The ${kind} ${id} ${what}: ${cause.detail}`, { reason: cause.fault, cause });
}
