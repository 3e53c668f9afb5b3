// The inputs of the board commands that the bundler sends. The bundler is the process that holds a board's lease, and
// that checks and merges landed items in bundles.
import { z } from 'zod';
import { between, Held, list, Name, text, TtlMs } from '../../core/index.js';
import { STORED_NOTICE_KINDS, WaitsFor } from './events.js';
import { AssignmentNumber, BoardName, BranchName, BundleNumber, CommitHash, FailureText, ItemId } from './inputs.js';
import { BOARD_LIMITS } from './state.js';

const MAX_COMMITS_PER_ITEM = 200;
const MAX_NOTICE_CHARS = 1024;

/** An input as its decision gets it: the lease has been checked, and is left out. */
type WithoutLease<Schema extends z.ZodType> = Omit<z.output<Schema>, 'lease'>;

export const ClaimBoardInput = z.strictObject({
  worker: Name.describe("The name of the bundler's process"),
  ttlMs: TtlMs,
});
export type ClaimBoardInput = z.output<typeof ClaimBoardInput>;

const ListedText = text(BOARD_LIMITS.listedChars);
const Count = between(0, 2 ** 31 - 1);
const ListedCommit = z.strictObject({ commit: CommitHash, author: ListedText, subject: ListedText });
const ListedFile = z.strictObject({ path: ListedText, added: Count.nullable(), removed: Count.nullable() });

const BundleContentsInput = z.strictObject({
  commits: list(ListedCommit, BOARD_LIMITS.listedCommits),
  commitCount: Count,
  files: list(ListedFile, BOARD_LIMITS.listedFiles),
  fileCount: Count,
});

/** What the bundler got by cherry-picking items onto the base. */
const BundleBuildInput = z.strictObject({
  head: CommitHash,
  base: CommitHash,
  commits: z
    .record(BoardName, list(CommitHash, MAX_COMMITS_PER_ITEM))
    .refine((commitsByItem) => Object.keys(commitsByItem).length <= BOARD_LIMITS.bundleItems, 'has too many items'),
  conflicted: z.boolean(),
  contents: BundleContentsInput.optional().describe("The commits and files of the bundle's head"),
});

export const CreateBundleInput = Held.extend({
  ...BundleBuildInput.shape,
  branch: BranchName,
  items: list(z.strictObject({ item: ItemId, commit: CommitHash }), BOARD_LIMITS.bundleItems).min(1),
});
export type CreateBundleInput = WithoutLease<typeof CreateBundleInput>;

export const ReviseBundleInput = Held.extend({
  bundle: BundleNumber,
  ...BundleBuildInput.partial().shape,
  replaces: CommitHash.optional(),
  sameAs: CommitHash.optional().describe('An earlier head that makes the same changes as the new head'),
  pull: z.int().min(1).optional(),
  waitsFor: WaitsFor.optional(),
  waitReason: text(BOARD_LIMITS.waitReasonChars)
    .optional()
    .describe('What the bundle waits for, as words that follow "waits for"'),
  waitOutput: text(BOARD_LIMITS.failureChars).optional().describe('The output of the check that the bundle waits on'),
  queued: z.boolean().optional().describe("The bundle's head was put in the forge's merge queue"),
});
export type ReviseBundleInput = WithoutLease<typeof ReviseBundleInput>;

export const CloseBundleInput = Held.extend({
  bundle: BundleNumber,
  outcome: z.enum(['merged', 'split', 'rejected', 'dissolved']),
  commit: CommitHash.optional().describe("The commit of the base that merged the bundle; by default the bundle's head"),
  failure: FailureText.optional(),
});
export type CloseBundleInput = WithoutLease<typeof CloseBundleInput>;

export const RecallItemInput = Held.extend({
  item: ItemId,
  /**
   * The item's landed work has a `conflict` with the base, or its landed commit is `missing` from the remote, or its
   * agent has `abandoned` it by making no commit, or it is `stuck` with an agent that has failed.
   */
  trigger: z.enum(['conflict', 'missing', 'abandoned', 'stuck']),
  failure: FailureText,
  commit: CommitHash.optional(),
  assignment: AssignmentNumber,
});
export type RecallItemInput = WithoutLease<typeof RecallItemInput>;

export const TidyBoardInput = Held.extend({ item: ItemId.optional(), bundle: BundleNumber.optional() });
export type TidyBoardInput = WithoutLease<typeof TidyBoardInput>;

export const RaiseNoticeInput = Held.extend({
  key: Name,
  kind: z.enum(STORED_NOTICE_KINDS),
  message: text(MAX_NOTICE_CHARS),
});
export type RaiseNoticeInput = WithoutLease<typeof RaiseNoticeInput>;
