import { z } from 'zod';

/** One line of `wakeline doctor`. */
export const Finding = z.object({
  check: z.string(),
  status: z.enum(['ok', 'warning', 'problem']),
  detail: z.string(),
  remedy: z.string().optional(),
});
export type Finding = z.infer<typeof Finding>;
