import { z } from 'zod';

/**
 * The commits and changed files of a bundle, which a person reviews before approving it. The two lists may be
 * truncated, but the two counts are always complete.
 */
export const BundleContents = z.object({
  commits: z.array(z.object({ commit: z.string(), author: z.string(), subject: z.string() })).describe('Oldest first'),
  commitCount: z.int(),
  files: z.array(
    z.object({
      path: z.string(),
      added: z.int().nullable().describe('How many lines were added. Null for a binary file'),
      removed: z.int().nullable(),
    }),
  ),
  fileCount: z.int(),
});
export type BundleContents = z.infer<typeof BundleContents>;
