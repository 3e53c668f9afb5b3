import { z } from 'zod';
import { Amount } from '../../core/index.js';

/**
 * A limit on what some calls may spend together. A call brings its caps with it, and an account keeps each cap's sums.
 */
export const Cap = z.object({
  account: z.string(),
  name: z.string().describe('The cap in words, such as "the budget monthly"'),
  budget: z.string().optional().describe('The budget that the cap comes from'),
  period: z
    .string()
    .describe('The day, month or hour that is limited, as the beginning of a UTC time. Empty for all time'),
  limit: Amount.partial(),
  opening: Amount.optional().describe('What was spent in the period before the account began to count'),
  isHard: z.boolean().describe('Whether a call holds its largest possible cost, and not an estimate'),
});
export type Cap = z.infer<typeof Cap>;

/** A cap's limit, in which a unit that is not limited is infinite. */
export function limitOf({ limit }: Pick<Cap, 'limit'>): Amount {
  return { nanoUsd: limit.nanoUsd ?? Infinity, tokens: limit.tokens ?? Infinity };
}

export function fitsInto(amount: Amount, room: Amount): boolean {
  return amount.nanoUsd <= room.nanoUsd && amount.tokens <= room.tokens;
}
