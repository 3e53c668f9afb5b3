import { z } from 'zod';
import { defineKind, entityEventsQuery, formatUsd, GetEntityInput, Id } from '../../core/index.js';
import { PageInput, pageSchemaOf, toUsd, type Amount } from '../../core/index.js';
import { balanceOf, events, fold, type AccountChange, type AccountRecord } from './state.js';
import { timerFacts, timers } from './timers.js';

const AccountSummary = z.object({
  id: Id,
  name: z.string().describe('The cap that the account keeps'),
  period: z.string(),
  spentUsd: z.number(),
  spentTokens: z.number(),
  holds: z.int().describe('How many calls hold a part of the cap'),
  revision: z.int(),
});

function summarize(account: AccountRecord): z.infer<typeof AccountSummary> {
  const { id, name, period, revision } = account;
  const { spent, holdCount } = balanceOf(account, account);
  return { id, name, period, spentUsd: toUsd(spent.nanoUsd), spentTokens: spent.tokens, holds: holdCount, revision };
}

function narrate({ name, data }: AccountChange): string {
  const describe = ({ nanoUsd, tokens }: Amount): string => `${formatUsd(toUsd(nanoUsd))} and ${tokens} tokens`;
  if (name === 'checked') return 'found its calls to be under way';
  if (name === 'held') return `set ${describe(data.amount)} aside for the call ${data.call}`;
  if (name === 'adjusted') return `corrected the call ${data.call} by ${describe(data.difference)}`;
  return `charged ${data.amount ? describe(data.amount) : 'its whole hold'} for the call ${data.call}`;
}

const adminQuery = { role: 'admin', service: 'persistence' } as const;

/**
 * The kind `account`: what is spent and what is held under one cap. The accounts together are the ledger. An account
 * has no commands, because only lifecycle changes it, as calls open and close.
 */
export const account = defineKind({
  name: 'account',
  plural: 'accounts',
  help: 'The ledger: what is spent and held under each cap',
  events,
  foldVersion: 1,
  fold,
  summary: AccountSummary,
  summarize,
  columns: ['id', 'name', 'period', 'spentUsd', 'spentTokens', 'holds'],
  decisiveEvents: ['held', 'charged', 'adjusted'],
  narrate,
  timers,
  timerFacts,
  view: { service: 'persistence' },
  commands: {},
  queries: {
    list: {
      ...adminQuery,
      help: 'List accounts, newest first',
      path: '',
      input: PageInput.omit({ at: true }),
      output: pageSchemaOf(AccountSummary),
    },
    get: { ...adminQuery, help: 'Show one account', path: '/{id}', input: GetEntityInput, output: AccountSummary },
    events: { ...entityEventsQuery, role: 'admin' },
  },
});
