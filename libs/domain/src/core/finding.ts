import { z } from 'zod';

/** One result of `wakeline doctor`: what was checked, what was found, and what to do about it. */
export const Finding = z.object({
  check: z.string(),
  status: z.enum(['ok', 'warning', 'problem']),
  detail: z.string(),
  remedy: z.string().optional(),
});
export type Finding = z.infer<typeof Finding>;
