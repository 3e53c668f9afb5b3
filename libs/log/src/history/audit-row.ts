import { hash } from 'node:crypto';
import type { Link } from '../entry.js';

/** Text that can go into an indexed column as it is. */
const INDEXABLE_TEXT = /^[\w.:@-]{0,256}$/;
const DIGEST_CHARS = 32;

/**
 * One event as a row of the audit trail's table in Postgres. The persistence service writes these rows, and `wakeline
 * verify` checks them against the log.
 */
export interface AuditRow {
  position: number;
  kind: string;
  id: string;
  type: string;
  event_id: string;
  time_ms: number;
  caller: string;
  correlation: string;
  /** The owner that the event names, as the first event of an owned entity does. It is empty if there is none. */
  owner: string;
  /** The event's stored body. The column is text, because `jsonb` refuses some valid strings. */
  json: string;
}

/** Any text as ASCII that Postgres can store and index. A long or unusual text is replaced by its hash. */
export function toIndexableText(text = ''): string {
  return INDEXABLE_TEXT.test(text) ? text : `#${hash('sha256', JSON.stringify(text))}`;
}

export function auditRowOf({ head, kind, id, event, text }: Link): AuditRow {
  return {
    position: head.position,
    kind,
    id,
    type: event.type,
    event_id: event.id,
    time_ms: Date.parse(event.time),
    caller: toIndexableText(event.authid),
    correlation: toIndexableText(event.correlationid),
    owner: typeof event.data.owner === 'string' ? toIndexableText(event.data.owner) : '',
    json: text,
  };
}

/**
 * Computes a digest of a stored row's columns in SQL. It must agree with `auditDigest`, which has the event's own hash
 * where this hashes the column `json`.
 */
export const AUDIT_DIGEST_SQL = `left(encode(sha256(convert_to(
  concat_ws(' ', kind, id, type, event_id, time_ms, caller, correlation, owner, encode(sha256(convert_to(json, 'UTF8')), 'hex')),
  'UTF8')), 'hex'), ${DIGEST_CHARS})`;

/** The digest that an event's row should have. `wakeline verify` compares it with the result of `AUDIT_DIGEST_SQL`. */
export function auditDigest(link: Link): string {
  const { kind, id, type, event_id, time_ms, caller, correlation, owner } = auditRowOf(link);
  const columns = `${kind} ${id} ${type} ${event_id} ${time_ms} ${caller} ${correlation} ${owner} ${link.head.hash}`;
  return hash('sha256', columns).slice(0, DIGEST_CHARS);
}
