import { messagesOf, type ConversationChange } from '@wakeline/domain';
import { sha256, type Link } from './entry.js';

/**
 * A digest of a conversation's messages, as a sum, so that each event adds to it: in SQL from the table, and here from
 * the log. `wakeline verify` compares them.
 */
export const MESSAGES_DIGEST_SQL = `sum(
  ('x' || left(encode(sha256(convert_to(key || ' ' || json, 'UTF8')), 'hex'), 14))::bit(56)::bigint)::text`;

export function messagesDigest({ change, event }: Link): bigint {
  return messagesOf(change as ConversationChange, event)
    .map((message) => BigInt(`0x${sha256(`${message.index} ${JSON.stringify(message)}`).slice(0, 14)}`))
    .reduce((sum, digest) => sum + digest, 0n);
}
