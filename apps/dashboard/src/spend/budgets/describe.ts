// Puts a budget's terms and sums into words.

import { formatUsd, type BudgetStatus, type BudgetSummary } from 'wakeline/browser';
import { formatCount, formatNumber } from '../../ui/format.js';

const PER_WORDS = { day: 'a day', month: 'a month', total: 'in all' };

/** Such as "$20.00 a day". */
export function describeLimit({ usd, tokens, per }: BudgetSummary): string {
  const limits = [usd !== undefined && formatUsd(usd), tokens !== undefined && formatCount(tokens, 'token')];
  return `${limits.filter(Boolean).join(' and ')} ${PER_WORDS[per]}`;
}

/** Such as "$4.10 of $20.00 a day". */
export function describeUse({ usd, tokens, per, spentUsd, spentTokens }: BudgetStatus): string {
  const uses = [
    usd !== undefined && `${formatUsd(spentUsd)} of ${formatUsd(usd)}`,
    tokens !== undefined && `${formatNumber(spentTokens)} of ${formatCount(tokens, 'token')}`,
  ];
  return `${uses.filter(Boolean).join(' and ')} ${PER_WORDS[per]}`;
}

/** The calls that a budget covers, in words that can follow "for". */
export function describeCoverage({ agent, label, owner, run }: BudgetSummary): string {
  const selectors = Object.entries({ agent, label, owner, run }).filter(([, value]) => value !== undefined);
  if (selectors.length === 0) return 'every call';
  return selectors.map(([name, value]) => `the ${name} ${value}`).join(' and ');
}
