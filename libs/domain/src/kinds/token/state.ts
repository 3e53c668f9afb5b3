// An access token's state, the fold that builds it from events, and the summary that the API shows.
import { z } from 'zod';
import { Id, entityIdOf, Time, type CloudEvent, type KindRef } from '../../core/index.js';
import { TokenGrant, type TokenChange } from './events.js';

/** A token's owner, role and expiry. It never has the token itself. */
export const TokenSummary = z.object({
  id: Id,
  ...TokenGrant.shape,
  status: z.enum(['active', 'expired', 'revoked']),
  createdAt: Time,
  createdBy: z.string(),
  revokedAt: Time.nullable(),
  revision: z.int(),
});
export type TokenSummary = z.infer<typeof TokenSummary>;
export type TokenRecord = Omit<TokenSummary, 'status'> & { sha256: string };

export const TOKEN: KindRef<TokenRecord> = { name: 'token' };

export function fold(before: TokenRecord | undefined, { name, data }: TokenChange, event: CloudEvent): TokenRecord {
  const { source, time, authid: createdBy = 'unknown', revision } = event;
  if (name === 'created') {
    return { id: entityIdOf(event), ...data, createdAt: time, createdBy, revokedAt: null, revision };
  }
  if (!before) throw new Error(`${source} has an event before its creation`);
  return { ...before, revokedAt: time, revision };
}

/** A token expires with no event, so its status is not part of its state. */
function statusOf({ revokedAt, expiresAt }: TokenRecord, nowMs: number): TokenSummary['status'] {
  if (revokedAt) return 'revoked';
  const isExpired = expiresAt !== null && Date.parse(expiresAt) <= nowMs;
  return isExpired ? 'expired' : 'active';
}

export function isTokenActive(token: TokenRecord, nowMs: number): boolean {
  return statusOf(token, nowMs) === 'active';
}

/** The summary leaves out the token's hash. */
export function summarize(token: TokenRecord, nowMs: number): TokenSummary {
  const { sha256: _, ...shownFields } = token;
  return { ...shownFields, status: statusOf(token, nowMs) };
}
