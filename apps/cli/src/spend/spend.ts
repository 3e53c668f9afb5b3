import { budget, formatCount, formatUsd, spendAsCsv, spendQuery, validate } from '@wakeline/domain';
import type { BudgetStatus, SpendRow } from '@wakeline/domain';
import { readAll } from '@wakeline/sdk';
import { createClient } from '../api/create-client.js';
import { printRecords } from '../api/tables.js';
import type { CommonFlags } from '../flags.js';
import { printJson, printNote } from '../output.js';

/** `wakeline spend`: prints the cost of each group of calls, and then the budgets. */
export async function printSpend(filter: object, flags: CommonFlags & { csv?: boolean }): Promise<void> {
  const { by } = validate(spendQuery.input, filter);
  const client = createClient(flags);
  const report = await readAll<SpendRow>(client, 'spend', 'list', filter);
  if (flags.json) return printJson(report);
  if (flags.csv) return void process.stdout.write(spendAsCsv(by, report.items));

  if (report.items.length === 0) printNote('no model calls found');
  else printReport(by, report.items);

  const { items: budgets } = await readAll<BudgetStatus>(client, budget.name, 'list', {});
  if (budgets.length === 0) return;
  console.log();
  printRecords(['budget', 'state', 'used', 'spent', 'limit', 'per', 'covers'], budgets.map(rowOfBudget));
}

function printReport(by: string, rows: SpendRow[]): void {
  const sumOf = (field: Exclude<keyof SpendRow, 'key'>): number => rows.reduce((sum, row) => sum + row[field], 0);
  const columns = ['costUsd', 'calls', 'inputTokens', 'outputTokens'] as const;
  const records = rows.map((row) => ({ ...row, [by]: row.key || null }));
  // A call counts under each of its labels, so those groups have no sum.
  const hasTotal = rows.length > 1 && by !== 'label';
  const total = { [by]: '(all)', ...Object.fromEntries(columns.map((field) => [field, sumOf(field)])) };
  printRecords([by, ...columns], hasTotal ? [...records, total] : records);

  if (sumOf('unpricedCalls') > 0) {
    const count = formatCount(sumOf('unpricedCalls'), 'call');
    printNote(`the cost lacks ${count} of models that have no price; see \`wakeline price set --help\``);
  }
  if (sumOf('unconfirmedUsd') > 0) {
    const amount = formatUsd(sumOf('unconfirmedUsd'));
    printNote(`some calls ended with no count from their provider, and may have cost up to ${amount} more`);
  }
}

function rowOfBudget(status: BudgetStatus): Record<string, unknown> {
  const { id, state, usedPercent, usd, tokens, spentUsd, spentTokens, per, agent, label, owner, run } = status;
  const inLimitedUnits = (usdAmount: number | undefined, tokenAmount: number | undefined): string[] => [
    ...(usd === undefined ? [] : [formatUsd(usdAmount ?? 0)]),
    ...(tokens === undefined ? [] : [`${tokenAmount} tokens`]),
  ];
  const selectors = Object.entries({ agent, label, owner, run }).flatMap(([name, value]) =>
    value ? `${name} ${value}` : [],
  );
  return {
    budget: id,
    state,
    used: `${usedPercent}%`,
    spent: inLimitedUnits(spentUsd, spentTokens),
    limit: inLimitedUnits(usd, tokens),
    per,
    covers: selectors.length > 0 ? selectors : 'everything',
  };
}
