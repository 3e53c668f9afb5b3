import { z } from 'zod';

/** What a person reviews before approving a bundle. The lists have a limit, and the counts are of all. */
export const BundleContents = z.object({
  commits: z.array(z.object({ commit: z.string(), author: z.string(), subject: z.string() })).describe('Oldest first'),
  commitCount: z.int(),
  files: z.array(
    z.object({
      path: z.string(),
      added: z.int().nullable().describe('Lines; null for a binary file'),
      removed: z.int().nullable(),
    }),
  ),
  fileCount: z.int(),
});
export type BundleContents = z.infer<typeof BundleContents>;
