import ms, { type StringValue } from 'ms';
import { z } from 'zod';
import { emit, fact, Id, Name, refuse, Role, Text, unchanged } from '../../core/index.js';
import type { Asker, CommandResult, Context, Decision } from '../../core/index.js';
import type { TokenChange } from './events.js';
import type { TokenRecord } from './state.js';
import { mintToken } from './text.js';

export const Create = z
  .strictObject({
    role: Role.describe('What its bearer may do'),
    owner: Name.optional().describe("Who its events name; by default the token's id"),
    agent: Id.optional().describe("For the role agent, the agent that it acts as; by default the token's id"),
    expiresIn: z
      .string()
      .regex(/^([1-9]\d{0,4}[smhd]|never)$/, 'must be a length of time such as 45m, 12h or 30d, or never')
      .default('90d')
      .describe('How long it lasts, such as 12h or 30d, or never'),
    sha256: z
      .string()
      .regex(/^[\da-f]{64}$/, 'must be 64 hex digits in lower case')
      .optional()
      .describe('The hash of a token that you made yourself, as wlt_<id>.<secret>'),
  })
  .refine(({ role, agent }) => role === 'agent' || agent === undefined, {
    path: ['agent'],
    message: 'is only for the role agent',
  });

export const Revoke = z.strictObject({ reason: Text.optional().describe('Why, for the history') });

/** `token` is null if the caller made the token, and gave only its hash. */
type Minted = { minted: { token: string | null; sha256: string } };

export const minted = fact(
  async ({ id, input }: Asker<unknown, z.output<typeof Create>>, reader): Promise<Minted['minted']> =>
    input.sha256 ? { token: null, sha256: input.sha256 } : mintToken(id, reader.crypto),
  'on-arrival',
);

/** A repeat finds the first attempt's event, whose token is gone. */
export function showToken({ event, facts }: CommandResult<TokenRecord, unknown, Minted>): object {
  const { token, sha256 } = facts.minted;
  return { token: event?.data.sha256 === sha256 ? token : null };
}

export function create(input: z.output<typeof Create>, { id, nowMs, facts }: Context<Minted>): Decision<TokenChange> {
  const { role, owner = id, agent = id, expiresIn } = input;
  const { sha256 } = facts.minted;
  const expiresAt = expiresIn === 'never' ? null : new Date(nowMs + ms(expiresIn as StringValue)).toISOString();
  return emit({ name: 'created', data: { owner, role, agent: role === 'agent' ? agent : null, expiresAt, sha256 } });
}

export function exists({ id }: TokenRecord): Decision<TokenChange> {
  return refuse('token_exists', `There already is a token ${id}; give the new one another id, with the same owner`);
}

export function revoke({ revokedAt }: TokenRecord, input: z.output<typeof Revoke>): Decision<TokenChange> {
  return revokedAt ? unchanged : emit({ name: 'revoked', data: input });
}
