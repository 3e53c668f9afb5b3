// The events in a board's history. These schemas leave out the limits that inputs have, so that a limit can change
// while old events can still be read.
import { z } from 'zod';
import { RequestChannel, type ChangeOf, type Decision } from '../../core/index.js';
import { BundleContents } from './contents.js';

/** Where a board's issues and pull requests are. `git` means plain git, which has neither. */
export const ForgeKind = z.enum(['git', 'github', 'gitea', 'forgejo']);

/** What an open bundle waits for. `merge` means that the bundler is merging the bundle now. */
export const BundleWait = z.enum(['checks', 'base', 'approval', 'conflict', 'forge', 'merge']);
export type BundleWait = z.infer<typeof BundleWait>;

export const BoardSettings = z.object({
  forge: ForgeKind,
  repository: z.string().optional(),
  base: z.string().optional(),
  approval: z.enum(['automatic', 'manual']),
  bundleEveryMs: z.int().min(1),
  abandonAfterMs: z.int(),
});
export type BoardSettings = z.infer<typeof BoardSettings>;

/** A notice as the event `raised` stores it. A notice asks for a person's attention. */
export const RaisedNotice = z.object({
  key: z.string(),
  kind: z.enum(['abandoned', 'parked', 'permission']),
  message: z.string(),
  item: z.string().optional(),
});

/**
 * A notice as the event `flagged` stores it. These kinds of notice have an event of their own, because an older release
 * would take an unknown `kind` in `raised` for a damaged log.
 */
const FlaggedNotice = RaisedNotice.extend({ kind: z.enum(['fault', 'unmerged']) });

/** A notice that is kept in the board's state. Other notices are derived from the state whenever it is read. */
export type StoredNotice = z.infer<typeof RaisedNotice> | z.infer<typeof FlaggedNotice>;
export const STORED_NOTICE_KINDS = [...RaisedNotice.shape.kind.options, ...FlaggedNotice.shape.kind.options] as const;

const ItemId = z.string();
const BundleNumber = z.int();
const OptionalString = z.string().optional();

/** What the bundler got by cherry-picking items onto the base. */
const BundleBuild = z.object({
  head: z.string(),
  /** The commit of the base branch that the bundle was built on. */
  base: z.string(),
  /** For each item, the bundle's commits that hold its work, and the original commits that they were picked from. */
  commits: z.record(z.string(), z.array(z.string())),
  /** Whether the bundle's only item conflicts with the base. The bundle then consists of that item's own commits. */
  conflicted: z.boolean(),
  contents: BundleContents.optional(),
});

export const events = {
  /** The board was created. */
  created: BoardSettings,
  /** The board's settings were changed. The event has all of them. */
  configured: BoardSettings,
  /** An item was added. */
  added: z.object({
    item: ItemId,
    title: z.string(),
    body: z.string(),
    unblocker: z.boolean(),
    issue: z.boolean(),
    reopened: z.int(),
    /** A hash of the command's input, by which a duplicate is recognised. */
    fingerprint: z.string(),
  }),
  /** An item's text or urgency was changed. */
  edited: z.object({ item: ItemId, title: OptionalString, body: OptionalString, unblocker: z.boolean().optional() }),
  /** An agent popped an item. */
  assigned: z.object({ item: ItemId, agent: z.string(), branch: z.string() }),
  /** An item's branch has a new commit. */
  progressed: z.object({ item: ItemId, commit: z.string() }),
  /** An agent pushed its work on an item, and is free. */
  landed: z.object({ item: ItemId, agent: z.string(), commit: z.string() }),
  /** The item is back in the queue. With a `failure`, the item has used one of its attempts. */
  returned: z.object({ item: ItemId, trigger: z.string(), failure: OptionalString, commit: OptionalString }),
  /** A parked item was given all its attempts again. */
  unparked: z.object({ item: ItemId }),
  /** An item was taken off the board. */
  removed: z.object({ item: ItemId, trigger: z.string(), reason: OptionalString }),
  /** All landed items are to be bundled now. */
  flushed: z.object({}),
  /** A bundler has taken the board. This event's id is the bundler's lease. */
  claimed: z.object({ worker: z.string(), ttlMs: z.int().min(1).max(3_600_000), via: RequestChannel }),
  /** The bundler's lease has ended. */
  resigned: z.object({ trigger: z.string() }),
  /** Landed items were put into a new bundle. */
  bundled: BundleBuild.extend({ bundle: BundleNumber, branch: z.string(), items: z.array(ItemId) }),
  /**
   * An open bundle has a new head, a pull request or a wait. A new head comes with the field `conflicted` only if the
   * bundler built that head from the items alone, with no commits that a person pushed.
   */
  revised: BundleBuild.partial().extend({
    bundle: BundleNumber,
    /** The commit that the bundle's branch was at when the bundle got its new head. */
    replaces: OptionalString,
    /** An earlier head that makes the same changes as the new head, on another base. */
    sameAs: OptionalString,
    pull: z.int().optional(),
    waitsFor: BundleWait.optional(),
    waitReason: OptionalString,
    /** The output of the check that the bundle waits on. `waitReason` has only the end of that output. */
    waitOutput: OptionalString,
    queued: z.boolean().optional(),
  }),
  /** A person approved a bundle at this commit. */
  approved: z.object({ bundle: BundleNumber, commit: z.string() }),
  /** A bundle was merged into the base. */
  merged: z.object({ bundle: BundleNumber, commit: z.string() }),
  /** The bundle's items are to be bundled again, in two halves. */
  split: z.object({ bundle: BundleNumber, failure: OptionalString }),
  /** The bundle's items go back to the agents. */
  rejected: z.object({ bundle: BundleNumber, failure: z.string() }),
  /** The bundle's items are to be bundled again. */
  dissolved: z.object({ bundle: BundleNumber }),
  /** A closed item or bundle has no issue left to close and no branch left to delete, so the state drops it. */
  tidied: z.object({ item: OptionalString, bundle: BundleNumber.optional() }),
  /** A notice of the kind `abandoned`, `parked` or `permission` was put up. */
  raised: RaisedNotice,
  /** A notice of the kind `fault` or `unmerged` was put up. */
  flagged: FlaggedNotice,
  /** A notice was taken down. */
  dismissed: z.object({ key: z.string() }),
};

export type BoardChange = ChangeOf<typeof events>;
export type BoardData<Name extends BoardChange['name']> = Extract<BoardChange, { name: Name }>['data'];
export type BoardDecision = Decision<BoardChange>;
