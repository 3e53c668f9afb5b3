import { z } from 'zod';
import { between, Id } from '../../core/index.js';

const CommandLine = z.union(
  [z.string().regex(/\S/), z.array(z.string()).min(1)],
  'must be a line for a shell, or a list of texts',
);

/** How a worker bundles a board. It is the worker's own configuration, and never goes through the API. */
export const ServedBoard = z.strictObject({
  clone: z.string().describe("A clone of the board's repository, which may be bare"),
  check: CommandLine.optional(),
  setup: CommandLine.optional(),
  timeoutMs: between(1, 86_400_000).optional(),
  forgeUrl: z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' }).optional(),
  pollMs: between(100, 3_600_000).optional(),
});
export type ServedBoard = z.infer<typeof ServedBoard>;

export const BoardsFile = z.strictObject({ boards: z.record(Id, ServedBoard) });
