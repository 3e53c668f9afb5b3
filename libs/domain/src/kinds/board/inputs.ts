// The inputs of the board commands that people and coding agents send. `bundler-inputs.ts` has the bundler's.
import { z } from 'zod';
import { intBetween, Key, Name, boundedText, Text } from '../../core/index.js';
import { BoardSettings, ForgeKind } from './events.js';
import { BOARD_LIMITS } from './state.js';

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;
const MAX_REMOTE_PROBLEM_CHARS = 900;

const SHA1_OR_SHA256 = /^([\da-f]{40}|[\da-f]{64})$/;
/** The lookahead bars what git refuses: `..`, `//`, `/.`, a part that ends in `.lock`, and a final `.` or `/`. */
const BRANCH_NAME = /^(?!.*(\.\.|\/\/|\/\.|\.lock(\/|$)|[./]$))[\p{L}\p{N}_][\p{L}\p{N}_./+-]*$/u;
/** The lookahead bars a part that has only dots, which would lead to another path of the forge's API. */
const OWNER_SLASH_NAME = /^(?!.*(^|\/)\.+(\/|$))[\w.-]{1,100}\/[\w.-]{1,100}$/;
const ISSUE_NUMBER = /^[1-9]\d{0,14}$/;

/** An item's id or an agent's name. Both become parts of a git branch's name. */
export const ItemOrAgentName = Key;
export const CommitHash = z.string().regex(SHA1_OR_SHA256, "must be a commit's whole hash");
export const CommitHashPrefix = z.string().regex(/^[\da-f]{7,64}$/, "must be a commit's hash");
export const BranchName = Name.regex(BRANCH_NAME, "must be a branch's name, such as main or release/2.x");

export const ItemId = ItemOrAgentName.describe("The item's id");
export const BundleNumber = z.int().min(1).describe("The bundle's number");
export const AssignmentNumber = z
  .int()
  .min(1)
  .optional()
  .describe("From the reply to `pop`. With it, a late duplicate can't affect a later attempt at the item");
export const FailureText = boundedText(BOARD_LIMITS.failureChars).describe(
  "What went wrong, for the next agent. It uses one of the item's three attempts",
);

const AgentName = ItemOrAgentName.describe("The agent's name; it needs no registration");
const ItemTitle = Name.describe('What is to be done, in a line');
const ItemBody = boundedText(BOARD_LIMITS.bodyChars).describe('What else the agent needs to know');
const IsUnblocker = z.boolean().describe('The item is urgent: it is handed out first, and bundled alone and at once');

export const DEFAULT_BOARD_SETTINGS = {
  approval: 'automatic',
  bundleEveryMs: 10 * MINUTE_MS,
  abandonAfterMs: DAY_MS,
} as const;

export const ConfigureBoardInput = z
  .strictObject({
    repository: z
      .string()
      .regex(OWNER_SLASH_NAME, 'must be owner/name')
      .describe("On a forge: owner/name. By default, the repository of the clone's origin"),
    base: BranchName.describe("The branch that work is merged into. By default, the remote's default branch"),
    approval: BoardSettings.shape.approval.describe('On plain git: manual waits for `board approve`'),
    bundleEveryMs: intBetween(1000, DAY_MS).describe('How often a worker bundles. 10 minutes by default'),
    abandonAfterMs: intBetween(1000, 365 * DAY_MS).describe(
      'An agent that makes no commit for this long loses its item. 24 hours by default',
    ),
  })
  .partial();
export type ConfigureBoardInput = z.output<typeof ConfigureBoardInput>;

export const CreateBoardInput = ConfigureBoardInput.extend({
  forge: ForgeKind.default('git').describe('Where issues and pull requests are'),
});
export type CreateBoardInput = z.output<typeof CreateBoardInput>;

export const AddItemInput = z
  .strictObject({
    item: ItemId,
    title: ItemTitle,
    body: ItemBody.default(''),
    unblocker: IsUnblocker.default(false),
    issue: z.boolean().default(false).describe("For a bundler: the item is the forge's issue with that number"),
    reopened: intBetween(0, 1e6).default(0).describe('For a bundler: how often the issue was merged before'),
  })
  .refine(({ item, issue }) => !issue || ISSUE_NUMBER.test(item), {
    path: ['item'],
    message: "must be the issue's number",
  });
export type AddItemInput = z.output<typeof AddItemInput>;

export const EditItemInput = z.strictObject({
  item: ItemId,
  title: ItemTitle.optional(),
  body: ItemBody.optional(),
  unblocker: IsUnblocker.optional(),
});
export type EditItemInput = z.output<typeof EditItemInput>;

export const RemoveItemInput = z.strictObject({
  item: ItemId,
  reason: Text.optional().describe("Why the item is removed, for the board's history"),
  trigger: z
    .enum(['operator', 'closed', 'taken'])
    .default('operator')
    .describe("For a bundler: the item's issue was closed, or was taken by a person"),
});
export type RemoveItemInput = z.output<typeof RemoveItemInput>;

export const UnparkItemInput = z.strictObject({ item: ItemId });
export type UnparkItemInput = z.output<typeof UnparkItemInput>;

export const PopItemInput = z.strictObject({
  agent: AgentName,
  item: ItemId.optional().describe('Take this item, instead of the next'),
});
export type PopItemInput = z.output<typeof PopItemInput>;

/** The input of both `progress` and `land`. */
export const ReportCommitInput = z.strictObject({
  agent: AgentName,
  item: ItemId,
  commit: CommitHash.describe("The item's latest commit, which must be pushed"),
  assignment: AssignmentNumber,
});
export type ReportCommitInput = z.output<typeof ReportCommitInput>;

export const ReleaseItemInput = z
  .strictObject({
    agent: AgentName.optional().describe('Free this agent'),
    item: ItemId.optional().describe('Give this item back'),
    commit: CommitHash.optional().describe('A pushed commit for the next agent to continue from'),
    failure: FailureText.optional(),
    assignment: AssignmentNumber,
  })
  .refine(({ agent, item }) => agent ?? item, { path: ['agent'], message: 'or item is required' });
export type ReleaseItemInput = z.output<typeof ReleaseItemInput>;

export const ReportRemoteInput = z.strictObject({
  agent: AgentName,
  trouble: boundedText(MAX_REMOTE_PROBLEM_CHARS)
    .optional()
    .describe("Why the agent can't reach the remote. Without this, the agent's notice is taken down"),
});
export type ReportRemoteInput = z.output<typeof ReportRemoteInput>;

export const ApproveBundleInput = z.strictObject({
  bundle: BundleNumber.optional().describe("The bundle's number. It can be left out if only one bundle is open"),
  commit: CommitHashPrefix.optional().describe(
    "Refuse unless this commit is the bundle's head, or an earlier head with the same changes",
  ),
});
export type ApproveBundleInput = z.output<typeof ApproveBundleInput>;

export const RejectBundleInput = ApproveBundleInput.extend({
  note: Text.optional().describe("Why the bundle is rejected. Its items' next agents are told"),
});
export type RejectBundleInput = z.output<typeof RejectBundleInput>;

export const DismissNoticeInput = z.strictObject({ key: Name.describe("The notice's key") });
export type DismissNoticeInput = z.output<typeof DismissNoticeInput>;
