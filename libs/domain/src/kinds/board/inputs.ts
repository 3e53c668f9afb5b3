import { z } from 'zod';
import { between, ById, Held, Id, Key, list, Name, Paged, Parts, text, Text, TtlMs } from '../../core/index.js';
import { Flag, ForgeKind, Notice, Terms, WaitsFor } from './events.js';
import { BOARD_LIMITS, ItemState } from './state.js';

const DAY_MS = 86_400_000;

/** These become parts of a branch's name. */
export const BoardName = Key;
export const Commit = z.string().regex(/^([\da-f]{40}|[\da-f]{64})$/, "must be a commit's whole hash");
const Branch = Name.regex(
  /^(?!.*(\.\.|\/\/|\/\.|\.lock(\/|$)|[./]$))[\p{L}\p{N}_][\p{L}\p{N}_./+-]*$/u,
  "must be a branch's name, such as main or release/2.x",
);

const item = BoardName.describe("The item's id");
const agent = BoardName.describe("The agent's name; it needs no registration");
const bundle = z.int().min(1).describe("The bundle's number");
const assignment = z
  .int()
  .min(1)
  .optional()
  .describe("From the reply to `pop`. With it, a late repeat can't touch a later attempt at the item");
const title = Name.describe('What is to be done, in a line');
const body = text(BOARD_LIMITS.bodyChars).describe('What else the agent needs to know');
const unblocker = z.boolean().describe('It is given out first, and bundled alone and at once');
const failure = text(BOARD_LIMITS.failureChars).describe(
  'What went wrong, for the next attempt. It counts as one of the three',
);

export const Configure = z
  .strictObject({
    repository: z
      .string()
      .regex(/^(?!.*(^|\/)\.+(\/|$))[\w.-]{1,100}\/[\w.-]{1,100}$/, 'must be owner/name')
      .describe("On a forge: owner/name. By default that of the clone's origin"),
    base: Branch.describe("The branch that work is merged into. By default the remote's own"),
    approval: Terms.shape.approval.describe('On plain git: manual waits for `board approve`'),
    bundleEveryMs: between(1000, DAY_MS).describe('How often a worker bundles. 10 minutes unless given'),
    abandonAfterMs: between(1000, 365 * DAY_MS).describe(
      'An agent with no commit for this long is freed. 24 hours unless given',
    ),
  })
  .partial();
export const Create = Configure.extend({
  forge: ForgeKind.default('git').describe('Where issues and pull requests are'),
});
export const DEFAULT_TERMS = { approval: 'automatic', bundleEveryMs: 600_000, abandonAfterMs: DAY_MS } as const;

export const Add = z
  .strictObject({
    item,
    title,
    body: body.default(''),
    unblocker: unblocker.default(false),
    issue: z.boolean().default(false).describe("For a bundler: it is the forge's issue of that number"),
    reopened: between(0, 1e6).default(0).describe('For a bundler: how often that was merged before'),
  })
  .refine(({ item, issue }) => !issue || /^[1-9]\d{0,14}$/.test(item), {
    path: ['item'],
    message: "must be the issue's number",
  });
export const Edit = z.strictObject({
  item,
  title: title.optional(),
  body: body.optional(),
  unblocker: unblocker.optional(),
});
export const OneItem = z.strictObject({ item });
export const Remove = OneItem.extend({
  reason: Text.optional().describe('Why, for the history'),
  trigger: z
    .enum(['operator', 'closed', 'taken'])
    .default('operator')
    .describe('For a bundler: what happened to its issue'),
});

export const Pop = z.strictObject({ agent, item: item.optional().describe('This one, and no other') });
export const Report = z.strictObject({
  agent,
  item,
  commit: Commit.describe('Its latest commit, which must be pushed'),
  assignment,
});
export const Release = z
  .strictObject({
    agent: agent.optional().describe('Free this agent'),
    item: item.optional().describe('Give this item back'),
    commit: Commit.optional().describe('A pushed commit for the next agent to go on from'),
    failure: failure.optional(),
    assignment,
  })
  .refine(({ agent, item }) => agent ?? item, { path: ['agent'], message: 'or item is required' });

export const RemoteStatus = z.strictObject({
  agent,
  trouble: text(900).optional().describe("Why it can't. Without this, the agent's notice is taken down"),
});

export const Approve = z.strictObject({
  bundle: bundle.optional().describe('By default the one that is open'),
  commit: z
    .string()
    .regex(/^[\da-f]{7,64}$/, "must be a commit's hash")
    .optional()
    .describe('Refuse unless this is its head, or an earlier head with the same changes'),
});
export const Reject = Approve.extend({ note: Text.optional().describe("Why. Its items' next agents are told") });
export const Dismiss = z.strictObject({ key: Name.describe("The notice's key") });

export const Claim = z.strictObject({
  worker: Name.describe('Which process this is'),
  ttlMs: TtlMs,
});

const listed = text(BOARD_LIMITS.listedChars);
const count = between(0, 2 ** 31 - 1);
const Contents = z.strictObject({
  commits: list(z.strictObject({ commit: Commit, author: listed, subject: listed }), BOARD_LIMITS.listedCommits),
  commitCount: count,
  files: list(
    z.strictObject({ path: listed, added: count.nullable(), removed: count.nullable() }),
    BOARD_LIMITS.listedFiles,
  ),
  fileCount: count,
});

const Built = z.strictObject({
  head: Commit,
  base: Commit,
  commits: z
    .record(BoardName, list(Commit, 200))
    .refine((all) => Object.keys(all).length <= BOARD_LIMITS.bundleItems, 'has too many items'),
  conflicted: z.boolean(),
  contents: Contents.optional().describe('The commits and files of its head'),
});
export const MakeBundle = Held.extend({
  ...Built.shape,
  branch: Branch,
  items: list(z.strictObject({ item, commit: Commit }), BOARD_LIMITS.bundleItems).min(1),
});
export const Revise = Held.extend({
  bundle,
  ...Built.partial().shape,
  replaces: Commit.optional(),
  sameAs: Commit.optional().describe('An earlier head that makes the same changes as the new one'),
  pull: z.int().min(1).optional(),
  waitsFor: WaitsFor.optional(),
  waitReason: text(BOARD_LIMITS.waitReasonChars).optional().describe('What it waits for, as the end of a sentence'),
  waitOutput: text(BOARD_LIMITS.failureChars).optional().describe('The output of the check that it waits on'),
  queued: z.boolean().optional().describe("Its head was put in the forge's merge queue"),
});
export const Close = Held.extend({
  bundle,
  outcome: z.enum(['merged', 'split', 'rejected', 'dissolved']),
  commit: Commit.optional().describe('The commit of the base that merged it; by default its head'),
  failure: failure.optional(),
});
export const Recall = Held.extend({
  item,
  trigger: z.enum(['conflict', 'missing', 'abandoned', 'stuck']),
  failure,
  commit: Commit.optional(),
  assignment,
});
export const Tidy = Held.extend({ item: item.optional(), bundle: bundle.optional() });
export const Raise = Held.extend({
  key: Name,
  kind: z.enum([...Notice.shape.kind.options, ...Flag.shape.kind.options]),
  message: text(1024),
});

const CommitPrefix = Approve.shape.commit.unwrap();

export const BoardFilter = Paged.omit({ at: true }).extend({
  commit: CommitPrefix.optional().describe('Only those that have bundled this commit'),
});

export const ItemFilter = Parts.extend({
  state: z
    .union([ItemState, list(ItemState, 8)], `must be one of ${ItemState.options.join(', ')}`)
    .optional()
    .describe('In any of these states'),
  item: z
    .union([BoardName, list(BoardName, 100)], "must be an item's id, or a list of at most 100")
    .optional()
    .describe('Only these'),
  agent: Id.optional().describe('Held or done by this agent'),
  unblocker: z.boolean().optional().describe('Only unblockers, or only the others'),
  open: z.boolean().optional().describe('Leave out those that are closed and tidied'),
  brief: z.boolean().optional().describe('Leave out bodies and failures'),
});
export type ItemFilter = z.output<typeof ItemFilter>;

export const BundleFilter = Parts.extend({
  open: ItemFilter.shape.open,
  bundle: bundle.optional().describe('Only this one'),
});
export const OfCommit = ById.extend({ commit: CommitPrefix.describe('Its hash, or the beginning of that') });
