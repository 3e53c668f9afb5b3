import { z } from 'zod';
import { adminQueries, defineKind } from '../../core/index.js';
import {
  create,
  CreateTokenInput,
  minted,
  refuseExistingToken,
  revoke,
  RevokeTokenInput,
  tokenReplyFields,
} from './decisions.js';
import { events, type TokenChange } from './events.js';
import { fold, summarize, TokenSummary } from './state.js';

/**
 * The kind `token`: a caller's secret, with its owner, its role and its expiry. The log stores only the secret's hash.
 */
export const token = defineKind({
  name: 'token',
  plural: 'tokens',
  help: 'Create, list and revoke access tokens',
  events,
  opensWith: 'created',
  foldVersion: 1,
  fold,
  summary: TokenSummary,
  summarize,
  columns: ['id', 'owner', 'role', 'agent', 'status', 'expiresAt'],
  decisive: ['created', 'revoked'],
  narrate: ({ name, data }: TokenChange) =>
    name === 'created' ? `was created with the role ${data.role}` : 'was revoked',
  isUrgent: ({ name }: TokenChange) => name === 'revoked',
  commands: {
    create: {
      help: 'Create a token, which is shown only this once',
      role: 'admin',
      input: CreateTokenInput,
      facts: { minted },
      create,
      decide: refuseExistingToken,
      adds: {
        schema: z.object({ token: z.string().nullable().describe('Null for a duplicate, and if you gave the hash') }),
        of: tokenReplyFields,
      },
    },
    revoke: {
      help: 'Revoke a token, and end its open streams',
      role: 'admin',
      input: RevokeTokenInput,
      decide: revoke,
    },
  },
  queries: adminQueries(TokenSummary),
});
