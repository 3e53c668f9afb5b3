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
  head: CommitHash.describe("The commit at the tip of the bundle's branch"),
  base: CommitHash.describe('The commit of the base branch that the bundle was built on'),
  commits: z
    .record(ItemOrAgentName, boundedList(CommitHash, MAX_COMMITS_PER_ITEM))
    .refine((commitsByItem) => Object.keys(commitsByItem).length <= BOARD_LIMITS.bundleItems, 'has too many items')
    .describe("For each item, the bundle's commits that hold its work, and the commits that they were picked from"),
  conflicted: z
    .boolean()
    .describe(
      "Whether the bundle's only item conflicts with the base. Not given for a head that has a person's commits",
    ),
  contents: BundleContentsInput.optional().describe("The commits and files of the bundle's head"),
});

export const CreateBundleInput = LeaseInput.extend({
  ...BundleBuildInput.shape,
  branch: BranchName.describe("The bundle's git branch"),
  items: boundedList(z.strictObject({ item: ItemId, commit: CommitHash }), BOARD_LIMITS.bundleItems)
    .min(1)
    .describe('The items in the bundle, each with the commit at which it landed'),
});
export type CreateBundleInput = WithoutLease<typeof CreateBundleInput>;

export const ReviseBundleInput = LeaseInput.extend({
  bundle: BundleNumber,
  ...BundleBuildInput.partial().shape,
  replaces: CommitHash.optional().describe(
    "With a new head: the commit that the bundle's branch is at until that head is pushed",
  ),
  sameAs: CommitHash.optional().describe('An earlier head that makes the same changes as the new head'),
  pull: z.int().min(1).optional().describe("The number of the bundle's pull request"),
  waitsFor: BundleWait.optional().describe(
    'What the bundle waits for. With merge, the bundler is merging the bundle now',
  ),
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
  outcome: z
    .enum(['merged', 'split', 'rejected', 'dissolved'])
    .describe(
      'How the bundle ended. Its items go back to the agents if it is rejected, ' +
        'and are bundled again if it is split or dissolved',
    ),
  commit: CommitHash.optional().describe("The commit of the base that merged the bundle; by default the bundle's head"),
  failure: FailureText.optional().describe(
    "Why the bundle is split or rejected. A rejection uses one of each item's three attempts",
  ),
});
export type CloseBundleInput = WithoutLease<typeof CloseBundleInput>;

export const RecallItemInput = LeaseInput.extend({
  item: ItemId,
  /**
   * The item's landed work has a `conflict` with the base, or its landed commit is `missing` from the remote, or its
   * agent has `abandoned` it by making no commit, or it is `stuck` with an agent that has failed.
   */
  trigger: z.enum(['conflict', 'missing', 'abandoned', 'stuck']).describe('Why the item is taken back'),
  failure: FailureText,
  commit: CommitHash.optional().describe('A pushed commit for the next agent to continue from'),
  assignment: AssignmentNumber,
});
export type RecallItemInput = WithoutLease<typeof RecallItemInput>;

export const TidyBoardInput = LeaseInput.extend({ item: ItemId.optional(), bundle: BundleNumber.optional() });
export type TidyBoardInput = WithoutLease<typeof TidyBoardInput>;

export const RaiseNoticeInput = LeaseInput.extend({
  key: Name.describe("The notice's key. The notice replaces an earlier notice that has the same key"),
  kind: z.enum(STORED_NOTICE_KINDS).describe('What sort of problem the notice is about'),
  message: boundedText(MAX_NOTICE_CHARS).describe('The text that people are shown'),
});
export type RaiseNoticeInput = WithoutLease<typeof RaiseNoticeInput>;
