// The inputs of the board commands that the bundler sends. The bundler is the process that holds a board's lease, and
// that checks and merges landed items in bundles.
import { z } from 'zod';
import { intBetween, LeaseInput, boundedList, Name, boundedText, TtlMs } from '../../core/index.js';
import { STORED_NOTICE_KINDS, BundleWait } from './events.js';
import {
  AssignmentNumber,
  ItemOrAgentName,
  BranchName,
  BundleNumber,
  CommitHash,
  FailureText,
  ItemId,
} from './inputs.js';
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

const ListedText = boundedText(BOARD_LIMITS.listedChars);
const Count = intBetween(0, 2 ** 31 - 1);
const ListedCommit = z.strictObject({ commit: CommitHash, author: ListedText, subject: ListedText });
const ListedFile = z.strictObject({ path: ListedText, added: Count.nullable(), removed: Count.nullable() });

const BundleContentsInput = z.strictObject({
  commits: boundedList(ListedCommit, BOARD_LIMITS.listedCommits),
  commitCount: Count,
  files: boundedList(ListedFile, BOARD_LIMITS.listedFiles),
  fileCount: Count,
});

/** What the bundler got by cherry-picking items onto the base. */
const BundleBuildInput = z.strictObject({
  head: CommitHash,
  base: CommitHash,
  commits: z
    .record(ItemOrAgentName, boundedList(CommitHash, MAX_COMMITS_PER_ITEM))
    .refine((commitsByItem) => Object.keys(commitsByItem).length <= BOARD_LIMITS.bundleItems, 'has too many items'),
  conflicted: z.boolean(),
  contents: BundleContentsInput.optional().describe("The commits and files of the bundle's head"),
});

export const CreateBundleInput = LeaseInput.extend({
  ...BundleBuildInput.shape,
  branch: BranchName,
  items: boundedList(z.strictObject({ item: ItemId, commit: CommitHash }), BOARD_LIMITS.bundleItems).min(1),
});
export type CreateBundleInput = WithoutLease<typeof CreateBundleInput>;

export const ReviseBundleInput = LeaseInput.extend({
  bundle: BundleNumber,
  ...BundleBuildInput.partial().shape,
  replaces: CommitHash.optional(),
  sameAs: CommitHash.optional().describe('An earlier head that makes the same changes as the new head'),
  pull: z.int().min(1).optional(),
  waitsFor: BundleWait.optional(),
  waitReason: boundedText(BOARD_LIMITS.waitReasonChars)
    .optional()
    .describe('What the bundle waits for, as words that follow "waits for"'),
  waitOutput: boundedText(BOARD_LIMITS.failureChars)
    .optional()
    .describe('The output of the check that the bundle waits on'),
  queued: z.boolean().optional().describe("The bundle's head was put in the forge's merge queue"),
});
export type ReviseBundleInput = WithoutLease<typeof ReviseBundleInput>;

export const CloseBundleInput = LeaseInput.extend({
  bundle: BundleNumber,
  outcome: z.enum(['merged', 'split', 'rejected', 'dissolved']),
  commit: CommitHash.optional().describe("The commit of the base that merged the bundle; by default the bundle's head"),
  failure: FailureText.optional(),
});
export type CloseBundleInput = WithoutLease<typeof CloseBundleInput>;

export const RecallItemInput = LeaseInput.extend({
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

export const TidyBoardInput = LeaseInput.extend({ item: ItemId.optional(), bundle: BundleNumber.optional() });
export type TidyBoardInput = WithoutLease<typeof TidyBoardInput>;

export const RaiseNoticeInput = LeaseInput.extend({
  key: Name,
  kind: z.enum(STORED_NOTICE_KINDS),
  message: boundedText(MAX_NOTICE_CHARS),
});
export type RaiseNoticeInput = WithoutLease<typeof RaiseNoticeInput>;
