import { hash } from 'node:crypto';
import type { Link } from '../entry.js';

/** One event in the audit trail's table. `json` is its stored body, as text: `jsonb` refuses some valid strings. */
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
  json: string;
}

/** Any text as ASCII that Postgres can store and index. */
export function indexable(text = ''): string {
  return /^[\w.:@-]{0,256}$/.test(text) ? text : `#${hash('sha256', JSON.stringify(text))}`;
}

export function auditRow({ head, kind, id, event, text }: Link): AuditRow {
  return {
    position: head.position,
    kind,
    id,
    type: event.type,
    event_id: event.id,
    time_ms: Date.parse(event.time),
    caller: indexable(event.authid),
    correlation: indexable(event.correlationid),
    owner: typeof event.data.owner === 'string' ? indexable(event.data.owner) : '',
    json: text,
  };
}

/** A digest of every column of a row: in SQL from the table, and here from the log. `wakeline verify` compares them. */
export const AUDIT_DIGEST_SQL = `left(encode(sha256(convert_to(
  concat_ws(' ', kind, id, type, event_id, time_ms, caller, correlation, owner, encode(sha256(convert_to(json, 'UTF8')), 'hex')),
  'UTF8')), 'hex'), 32)`;

export function auditDigest(link: Link): string {
  const { kind, id, type, event_id, time_ms, caller, correlation, owner } = auditRow(link);
  return hash(
    'sha256',
    `${kind} ${id} ${type} ${event_id} ${time_ms} ${caller} ${correlation} ${owner} ${link.head.hash}`,
  ).slice(0, 32);
}
