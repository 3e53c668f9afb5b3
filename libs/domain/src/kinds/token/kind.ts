import ms, { type StringValue } from 'ms';
import { z } from 'zod';
import {
  adminQueries,
  CloudEvent,
  defineKind,
  emit,
  fact,
  Id,
  idOf,
  Name,
  refuse,
  Role,
  Text,
  Time,
  unchanged,
} from '../../core/index.js';
import type { Asker, ChangeOf, Context, Decision, CommandResult } from '../../core/index.js';
import { mintToken } from './text.js';

const Grant = z.object({
  owner: z.string(),
  role: Role,
  agent: z.string().nullable().describe('The agent that it acts as'),
  expiresAt: Time.nullable(),
});

const events = {
  /** Only the token's hash is kept. */
  created: Grant.extend({ sha256: z.string() }),
  revoked: z.object({ reason: z.string().optional() }),
};
type TokenChange = ChangeOf<typeof events>;

const TokenSummary = z.object({
  id: Id,
  ...Grant.shape,
  status: z.enum(['active', 'expired', 'revoked']),
  createdAt: Time,
  createdBy: z.string(),
  revokedAt: Time.nullable(),
  revision: z.int(),
});
export type TokenSummary = z.infer<typeof TokenSummary>;
export type TokenRecord = Omit<TokenSummary, 'status'> & { sha256: string };

function fold(before: TokenRecord | undefined, { name, data }: TokenChange, event: CloudEvent): TokenRecord {
  const { source, time, authid = 'unknown', revision } = event;
  if (name === 'created')
    return {
      id: idOf(event),
      ...data,
      createdAt: time,
      createdBy: authid,
      revokedAt: null,
      revision,
    };
  if (!before) throw new Error(`${source} has an event before its creation`);
  return { ...before, revokedAt: time, revision };
}

function summarize({ sha256: _, ...token }: TokenRecord, nowMs: number): TokenSummary {
  const expired = token.expiresAt !== null && Date.parse(token.expiresAt) <= nowMs;
  return { ...token, status: token.revokedAt ? 'revoked' : expired ? 'expired' : 'active' };
}

const Create = z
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

const Revoke = z.strictObject({ reason: Text.optional().describe('Why, for the history') });

/** `token` is null if the caller made the token, and gave only its hash. */
type Minted = { minted: { token: string | null; sha256: string } };

const minted = fact(
  async ({ id, input }: Asker<unknown, z.output<typeof Create>>, reader): Promise<Minted['minted']> =>
    input.sha256 ? { token: null, sha256: input.sha256 } : mintToken(id, reader.crypto),
  'on-arrival',
);

/** A repeat finds the first attempt's event, whose token is gone. */
function showToken({ event, facts }: CommandResult<TokenRecord, unknown, Minted>): object {
  const { token, sha256 } = facts.minted;
  return { token: event?.data.sha256 === sha256 ? token : null };
}

function create(input: z.output<typeof Create>, { id, nowMs, facts }: Context<Minted>): Decision<TokenChange> {
  const { role, owner = id, agent = id, expiresIn } = input;
  const { sha256 } = facts.minted;
  const expiresAt = expiresIn === 'never' ? null : new Date(nowMs + ms(expiresIn as StringValue)).toISOString();
  return emit({ name: 'created', data: { owner, role, agent: role === 'agent' ? agent : null, expiresAt, sha256 } });
}

function exists({ id }: TokenRecord): Decision<TokenChange> {
  return refuse('token_exists', `There already is a token ${id}; give the new one another id, with the same owner`);
}

function revoke({ revokedAt }: TokenRecord, input: z.output<typeof Revoke>): Decision<TokenChange> {
  return revokedAt ? unchanged : emit({ name: 'revoked', data: input });
}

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
