import { z } from 'zod';
import { adminQueries, defineKind } from '../../core/index.js';
import { create, Create, exists, minted, revoke, Revoke, showToken } from './decisions.js';
import { events, type TokenChange } from './events.js';
import { fold, summarize, TokenSummary } from './state.js';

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
      help: 'Make a token, which is shown only this once',
      role: 'admin',
      input: Create,
      facts: { minted },
      create,
      decide: exists,
      adds: {
        schema: z.object({ token: z.string().nullable().describe('Null on a repeat, and if you gave its hash') }),
        of: showToken,
      },
    },
    revoke: { help: 'End it, and its open streams', role: 'admin', input: Revoke, decide: revoke },
  },
  queries: adminQueries(TokenSummary),
});
