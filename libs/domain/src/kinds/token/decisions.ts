// The inputs and decisions of the two commands on an access token: `create` and `revoke`.
import ms, { type StringValue } from 'ms';
import { z } from 'zod';
import { emit, defineFact, Id, Name, refuse, Role, Text, unchanged } from '../../core/index.js';
import type { FactRequest, CommandResult, DecisionContext, Decision } from '../../core/index.js';
import type { TokenChange } from './events.js';
import type { TokenRecord } from './state.js';
import { mintToken } from './secret.js';

export const CreateTokenInput = z
  .strictObject({
    role: Role.describe("What the token's bearer may do"),
    owner: Name.optional().describe("The name that the bearer's events are attributed to; by default the token's id"),
    agent: Id.optional().describe("For the role agent, the agent that the bearer acts as; by default the token's id"),
    expiresIn: z
      .string()
      .regex(/^([1-9]\d{0,4}[smhd]|never)$/, 'must be a length of time such as 45m, 12h or 30d, or never')
      .default('90d')
      .describe('How long the token lasts, such as 12h or 30d, or never'),
    sha256: z
      .string()
      .regex(/^[\da-f]{64}$/, 'must be 64 hex digits in lower case')
      .optional()
      .describe('The hash of a token that you generated yourself, as wlt_<id>.<secret>'),
  })
  .refine(({ role, agent }) => role === 'agent' || agent === undefined, {
    path: ['agent'],
    message: 'is only for the role agent',
  });

export const RevokeTokenInput = z.strictObject({
  reason: Text.optional().describe('Your reason, which is kept in the history'),
});

export interface MintedToken {
  /** Null if the caller generated the token, and gave only its hash. */
  token: string | null;
  sha256: string;
}

type CreateTokenFacts = { minted: MintedToken };

/** The new token. A decision must be pure, so the random secret is generated as a fact, once for each command. */
export const minted = defineFact(
  async ({ id, input }: FactRequest<unknown, z.output<typeof CreateTokenInput>>, reader): Promise<MintedToken> =>
    input.sha256 ? { token: null, sha256: input.sha256 } : mintToken(id, reader.crypto),
  'on-arrival',
);

/**
 * Puts the new token in the reply to `create`. A duplicate command gets null: it is answered with the first command's
 * event, whose secret is not stored anywhere, and the token that was minted for the duplicate is not valid.
 */
export function tokenReplyFields({ event, facts }: CommandResult<TokenRecord, unknown, CreateTokenFacts>): object {
  const { token, sha256 } = facts.minted;
  const isStoredToken = event?.data.sha256 === sha256;
  return { token: isStoredToken ? token : null };
}

export function create(
  input: z.output<typeof CreateTokenInput>,
  { id, nowMs, facts }: DecisionContext<CreateTokenFacts>,
): Decision<TokenChange> {
  const { role, owner = id, agent = id, expiresIn } = input;
  const { sha256 } = facts.minted;
  const expiresAt = expiresIn === 'never' ? null : new Date(nowMs + ms(expiresIn as StringValue)).toISOString();
  return emit({ name: 'created', data: { owner, role, agent: role === 'agent' ? agent : null, expiresAt, sha256 } });
}

export function refuseExistingToken({ id }: TokenRecord): Decision<TokenChange> {
  return refuse('token_exists', `There already is a token ${id}; give the new one another id, with the same owner`);
}

export function revoke({ revokedAt }: TokenRecord, input: z.output<typeof RevokeTokenInput>): Decision<TokenChange> {
  return revokedAt ? unchanged : emit({ name: 'revoked', data: input });
}
