// The list of calls, and the report of spending that adds calls up. The registry answers both from its view.
import { z } from 'zod';
import {
  csvLineOf,
  CSV_BYTE_ORDER_MARK,
  Id,
  Key,
  Name,
  PageInput,
  pageSchemaOf,
  ZonedTime,
  type Query,
} from '../../core/index.js';
import { CallOutcome } from './events.js';
import { CallSelector } from './scope.js';

export const CallFilter = PageInput.omit({ at: true }).extend({
  ...CallSelector.shape,
  model: Name.optional().describe('Only calls of this model'),
  board: Id.optional().describe('Only calls for this board'),
  item: Key.optional().describe('Only calls for this item of a board'),
  since: ZonedTime.optional().describe('Only calls that began at or after this time'),
  until: ZonedTime.optional().describe('Only calls that began at or before this time'),
});
export type CallFilter = z.output<typeof CallFilter>;

export const ListCallsInput = CallFilter.extend({
  outcome: CallOutcome.optional().describe('Only calls with this outcome'),
  estimated: z.boolean().optional().describe('Only calls whose cost is an estimate'),
  includeRefused: z.boolean().optional().describe('Also list the calls that were refused'),
});

export const SPEND_GROUPS = ['agent', 'model', 'owner', 'run', 'label', 'item', 'day'] as const;

/** The calls of one group, added up. */
export const SpendRow = z.object({
  key: z
    .string()
    .describe('The agent, model, owner, run, label, item or UTC day. It is empty for calls that have none'),
  costUsd: z.number(),
  calls: z.int(),
  inputTokens: z.number(),
  outputTokens: z.number(),
  unconfirmedUsd: z.number().describe('What budgets count beyond the cost, for calls that have only an estimate'),
  unpricedCalls: z.int().describe('The calls whose model has no price, and that `costUsd` lacks'),
});
export type SpendRow = z.infer<typeof SpendRow>;

export const spendQuery = {
  help: 'Add up the cost of model calls. Days come in order, and other groups with the dearest first',
  role: 'viewer',
  service: 'registry',
  path: '',
  input: CallFilter.extend({ by: z.enum(SPEND_GROUPS).default('agent').describe('What to group the calls by') }),
  output: pageSchemaOf(SpendRow),
} as const satisfies Query;

const CSV_FIELDS = ['costUsd', 'calls', 'inputTokens', 'outputTokens', 'unconfirmedUsd', 'unpricedCalls'] as const;

/** A report of spending as a file for a spreadsheet. `by` is the heading of the first column. */
export function spendAsCsv(by: string, rows: readonly SpendRow[]): string {
  const lines = rows.map((row) => {
    const numbers = CSV_FIELDS.map((field) => row[field]);
    // A day is no user's text, and a spreadsheet should read it as a date.
    return by === 'day' ? `${row.key},${csvLineOf(numbers)}` : csvLineOf([row.key, ...numbers]);
  });
  return `${CSV_BYTE_ORDER_MARK}${[by, ...CSV_FIELDS].join(',')}\r\n${lines.join('')}`;
}
