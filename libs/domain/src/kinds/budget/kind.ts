import { z } from 'zod';
import { defineKind, entityEventsQuery, formatUsd, GetEntityInput } from '../../core/index.js';
import { PageInput, pageSchemaOf, toUsd } from '../../core/index.js';
import { remove, set, setFacts } from './decisions.js';
import { events, fold, SetBudgetInput, type BudgetChange } from './state.js';
import { answerGet, answerList, BudgetSummary, summarize } from './summary.js';

/** Each item is a load from the log, and a page must fit one message. */
const MAX_PAGE_ITEMS = 100;

const ListBudgetsInput = PageInput.omit({ at: true });

function narrate({ name, data }: BudgetChange): string {
  if (name === 'removed') return 'was removed';
  if (name === 'set') {
    const limits = [
      data.usd !== undefined && formatUsd(data.usd),
      data.tokens !== undefined && `${data.tokens} tokens`,
    ];
    return `was set to ${limits.filter(Boolean).join(' and ')} ${data.per === 'total' ? 'in all' : `a ${data.per}`}`;
  }
  const spent = `${formatUsd(toUsd(data.spent.nanoUsd))} and ${data.spent.tokens} tokens spent`;
  return `${name === 'neared' ? 'is near' : 'has reached'} its limit, with ${spent}`;
}

const lifecycleQuery = { role: 'viewer', service: 'lifecycle' } as const;

/** The kind `budget`: a hard cap on what some model calls may cost together. */
export const budget = defineKind({
  name: 'budget',
  plural: 'budgets',
  help: 'Cap what model calls may cost',
  events,
  foldVersion: 1,
  fold,
  summary: BudgetSummary,
  summarize,
  columns: ['id', 'state', 'usedPercent', 'spentUsd', 'usd', 'tokens', 'per', 'agent', 'label', 'owner', 'run'],
  decisiveEvents: ['set', 'neared', 'reached', 'removed'],
  narrate,
  commands: {
    set: {
      role: 'admin',
      help: 'Set a budget, or replace it. With no agent, label, owner or run, it covers every call',
      input: SetBudgetInput,
      facts: setFacts,
      create: set.bind(null, undefined),
      decide: set,
    },
    delete: { role: 'admin', help: 'Remove a budget', input: z.strictObject({}), decide: remove },
  },
  queries: {
    list: {
      ...lifecycleQuery,
      help: 'List budgets with what is spent of each, in order of id',
      path: '',
      input: ListBudgetsInput,
      output: pageSchemaOf(BudgetSummary),
      answer: ({ limit, cursor }: z.output<typeof ListBudgetsInput>, reader, nowMs) =>
        answerList({ limit: Math.min(limit, MAX_PAGE_ITEMS), cursor }, reader, nowMs),
    },
    get: {
      ...lifecycleQuery,
      help: 'Show one budget, with what is spent of it',
      path: '/{id}',
      input: GetEntityInput,
      output: BudgetSummary,
      answer: answerGet,
    },
    events: entityEventsQuery,
  },
});
