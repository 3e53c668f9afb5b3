import { z } from 'zod';
import { between, Id } from '../../core/index.js';

const HOUR_MS = 3_600_000;

const CommandLine = z.union(
  [z.string().regex(/\S/), z.array(z.string()).min(1)],
  'must be a line for a shell, or a list of texts',
);

/**
 * How a worker bundles one board: in which clone, and with which commands. This is the worker's own configuration.
 * It never goes through the API, so no caller can choose what a worker runs.
 */
export const ServedBoard = z.strictObject({
  clone: z.string().describe("A clone of the board's repository, which may be bare"),
  /** The command that a bundle must pass before it is merged. */
  check: CommandLine.optional(),
  /** The command that prepares a bundle's checkout for the check. */
  setup: CommandLine.optional(),
  timeoutMs: between(1, 24 * HOUR_MS).optional(),
  forgeUrl: z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' }).optional(),
  /** How often the worker looks at the remote. */
  pollMs: between(100, HOUR_MS).optional(),
});
export type ServedBoard = z.infer<typeof ServedBoard>;

/** The file that `WAKELINE_BOARDS_FILE` names: the boards that a worker bundles, by their ids. */
export const BoardsFile = z.strictObject({ boards: z.record(Id, ServedBoard) });
