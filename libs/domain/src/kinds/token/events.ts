import { z } from 'zod';
import { Role, Time, type ChangeOf } from '../../core/index.js';

/** Who an access token acts for, what it may do, and until when. */
export const TokenGrant = z.object({
  /** The token acts for this person or team, and the bearer's events are attributed to this name. */
  owner: z.string(),
  role: Role,
  agent: z.string().nullable().describe('The agent that the bearer acts as'),
  expiresAt: Time.nullable().describe('When the token expires. Null if it never does'),
});

/** The schemas of an access token's events. */
export const events = {
  /** The token was created. The event has the token's hash, and never the token itself. */
  created: TokenGrant.extend({ sha256: z.string() }),
  /** The token was revoked. */
  revoked: z.object({ reason: z.string().optional() }),
};
export type TokenChange = ChangeOf<typeof events>;
