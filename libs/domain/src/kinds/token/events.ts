import { z } from 'zod';
import { Role, Time, type ChangeOf } from '../../core/index.js';

export const Grant = z.object({
  owner: z.string(),
  role: Role,
  agent: z.string().nullable().describe('The agent that it acts as'),
  expiresAt: Time.nullable(),
});

export const events = {
  /** Only the token's hash is kept. */
  created: Grant.extend({ sha256: z.string() }),
  revoked: z.object({ reason: z.string().optional() }),
};
export type TokenChange = ChangeOf<typeof events>;
