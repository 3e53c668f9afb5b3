import { conversation, entriesOf, messagesOf, run } from '@wakeline/domain';
import type { ConversationChange, RunChange, RunPart } from '@wakeline/domain';
import { sha256, type Link } from './entry.js';

/** An event makes fewer entries than this. */
const ENTRIES_AN_EVENT = 2 ** 14;

/** One item of an entity's collection, as a view keeps it. */
export interface PartRow {
  id: string;
  key: number;
  json: string;
}

export function runRows({ id, change, event }: Link): (PartRow & { part: RunPart })[] {
  return entriesOf(change as RunChange, event).map(([part, entry], at) => ({
    id,
    part,
    key: event.revision * ENTRIES_AN_EVENT + at,
    json: JSON.stringify(entry),
  }));
}

/**
 * A digest of a conversation's messages or a run's records, as a sum, so that each event adds to it: in SQL from the
 * table, and here from the log. `wakeline verify` compares them.
 */
export const PARTS_DIGEST_SQL = `sum(
  ('x' || left(encode(sha256(convert_to(key || ' ' || json, 'UTF8')), 'hex'), 14))::bit(56)::bigint)::text`;

export function partsDigest(link: Link): bigint {
  const { kind, change, event } = link;
  const messages = kind === conversation.name ? messagesOf(change as ConversationChange, event) : [];
  return [
    ...messages.map((message) => ({ key: message.index, json: JSON.stringify(message) })),
    ...(kind === run.name ? runRows(link) : []),
  ].reduce((sum, { key, json }) => sum + BigInt(`0x${sha256(`${key} ${json}`).slice(0, 14)}`), 0n);
}
