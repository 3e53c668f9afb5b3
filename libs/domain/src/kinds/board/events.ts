// The events in a board's history. These schemas leave out the limits that inputs have, so that a limit can change
// while old events can still be read.
import { z } from 'zod';
import { RequestChannel, type ChangeOf, type Decision } from '../../core/index.js';
import { BundleContents } from './contents.js';

/** Where a board's issues and pull requests are. `git` means plain git, which has neither. */
export const ForgeKind = z.enum(['git', 'github', 'gitea', 'forgejo']);

/**
 * What an open bundle waits for.
 * - `checks`: The bundle's check has not passed yet.
 * - `base`: The base must first pass the check by itself.
 * - `approval`: A person must approve the bundle.
 * - `conflict`: A person must resolve the bundle's conflict with the base, or close its pull request.
 * - `forge`: The forge has yet to merge the bundle's pull request.
 * - `merge`: The bundler is merging the bundle now.
 */
export const BundleWait = z.enum(['checks', 'base', 'approval', 'conflict', 'forge', 'merge']);
export type BundleWait = z.infer<typeof BundleWait>;

export const BoardSettings = z.object({
  forge: ForgeKind,
  /** A forge knows the repository by this `owner/name`. If it is absent, the clone's origin is used. */
  repository: z.string().optional(),
  /** Work is merged into this branch. If it is absent, the remote's default branch is used. */
  base: z.string().optional(),
  /** With `manual`, a bundle on plain git is merged only after `board approve`. A forge has its own reviews. */
  approval: z.enum(['automatic', 'manual']),
  /** Landed items are bundled at this interval, counted from the board's creation. */
  bundleEveryMs: z.int().min(1),
  /** An agent loses its item after this long with no new commit, and the item has then used one attempt. */
  abandonAfterMs: z.int(),
});
export type BoardSettings = z.infer<typeof BoardSettings>;

/** A notice as the event `raised` stores it. A notice asks for a person's attention. */
export const RaisedNotice = z.object({
  /** The key identifies the notice. A new notice replaces an earlier notice that has the same key. */
  key: z.string(),
  /**
   * - `abandoned`: An agent lost its item, because it made no commit for `abandonAfterMs`.
   * - `parked`: An item has used all its attempts.
   * - `permission`: The git remote or the forge denied the bundler something.
   */
  kind: z.enum(['abandoned', 'parked', 'permission']),
  message: z.string(),
  /** This is present if the notice is about one item. */
  item: z.string().optional(),
});

/**
 * A notice as the event `flagged` stores it. These kinds of notice have an event of their own, because an older release
 * would take an unknown `kind` in `raised` for a damaged log.
 */
const FlaggedNotice = RaisedNotice.extend({
  /**
   * - `fault`: A bundler's round failed, or the git remote is slow or can't be reached.
   * - `unmerged`: A closed item's or bundle's branch was kept, because it has commits that were never merged.
   */
  kind: z.enum(['fault', 'unmerged']),
});

/** A notice that is kept in the board's state. Other notices are derived from the state whenever it is read. */
export type StoredNotice = z.infer<typeof RaisedNotice> | z.infer<typeof FlaggedNotice>;
export const STORED_NOTICE_KINDS = [...RaisedNotice.shape.kind.options, ...FlaggedNotice.shape.kind.options] as const;

const ItemId = z.string();
const BundleNumber = z.int();
const OptionalString = z.string().optional();

/** What the bundler got by cherry-picking items onto the base. */
const BundleBuild = z.object({
  /** This commit is the tip of the bundle's git branch. */
  head: z.string(),
  /** The commit of the base branch that the bundle was built on. */
  base: z.string(),
  /** For each item, the bundle's commits that hold its work, and the original commits that they were picked from. */
  commits: z.record(z.string(), z.array(z.string())),
  /**
   * This is true if the bundle has one item, and that item can't be cherry-picked onto the base. The head is then the
   * item's own commit, so that a person can resolve the conflict in the pull request.
   */
  conflicted: z.boolean(),
  /** These lists are for a person's review. They are absent if the bundler did not list them. */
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
    /** An unblocker is an urgent item. It is handed out before other items, and is bundled alone and at once. */
    unblocker: z.boolean(),
    /** This is true if the item came from an issue on the forge. The item's id is then the issue's number. */
    issue: z.boolean(),
    /** This counts how often the item's issue was merged and then reopened. At three, the item starts as parked. */
    reopened: z.int(),
    /** A hash of the command's input, by which a duplicate is recognised. */
    fingerprint: z.string(),
  }),
  /** An item's text or urgency was changed. The event has only the fields that were given. */
  edited: z.object({ item: ItemId, title: OptionalString, body: OptionalString, unblocker: z.boolean().optional() }),
  /** An agent took (popped) an item, and is to work on the git branch `branch`. */
  assigned: z.object({ item: ItemId, agent: z.string(), branch: z.string() }),
  /** An agent has pushed a new commit to its item's git branch, and is still working. */
  progressed: z.object({ item: ItemId, commit: z.string() }),
  /**
   * An agent has finished an item and pushed `commit` with git, and is free. Landed work is not merged yet: it waits to
   * be bundled.
   */
  landed: z.object({ item: ItemId, agent: z.string(), commit: z.string() }),
  /** The item is back in the queue. With a `failure`, the item has used one of its attempts. */
  returned: z.object({
    item: ItemId,
    /**
     * This code says why the item came back.
     * - `report`: An agent or a person sent `release`.
     * - `conflict`: The landed work conflicts with the base.
     * - `missing`: The landed commit is not on the git remote.
     * - `abandoned`: The agent made no commit for `abandonAfterMs`.
     * - `stuck`: The agent has failed, and did not come back in time.
     */
    trigger: z.string(),
    /** This text tells the item's next agent what went wrong. It is absent if the attempt did not fail. */
    failure: OptionalString,
    /** If this is present, the next agent continues from this pushed commit. */
    commit: OptionalString,
  }),
  /** A parked item was given all its attempts again. */
  unparked: z.object({ item: ItemId }),
  /** An item was taken off the board. */
  removed: z.object({
    item: ItemId,
    /**
     * This code says why the item was removed: an `operator` asked for that, the item's issue was `closed` on the
     * forge, or the issue was `taken` by a person who is now assigned to it.
     */
    trigger: z.string(),
    /** This is the caller's own explanation, if it gave one. It is only for people to read. */
    reason: OptionalString,
  }),
  /** All landed items are to be bundled now. */
  flushed: z.object({}),
  /** A bundler has taken the board. This event's id is the bundler's lease. */
  claimed: z.object({
    /** This is the name of the bundler's process. */
    worker: z.string(),
    ttlMs: z.int().min(1).max(3_600_000),
    via: RequestChannel,
  }),
  /** The bundler's lease has ended. */
  resigned: z.object({
    /** The bundler gave up the lease (`report`), fell silent (`lease_expired`), or a restore voided it (`restored`). */
    trigger: z.string(),
  }),
  /** Landed items were put into a new bundle. */
  bundled: BundleBuild.extend({ bundle: BundleNumber, branch: z.string(), items: z.array(ItemId) }),
  /**
   * An open bundle has a new head, a pull request, or something else to wait for. A new head comes with `conflicted`,
   * true or false, unless it has commits that a person pushed.
   */
  revised: BundleBuild.partial().extend({
    bundle: BundleNumber,
    /** The commit that the bundle's branch was at when the bundle got its new head. */
    replaces: OptionalString,
    /** An earlier head that makes the same changes as the new head, on another base. */
    sameAs: OptionalString,
    /** This is the number of the bundle's pull request on the forge. */
    pull: z.int().optional(),
    waitsFor: BundleWait.optional(),
    /** These words follow "waits for" in a notice. They are present if `waitsFor` does not say enough. */
    waitReason: OptionalString,
    /** The output of the check that the bundle waits on. `waitReason` has only the end of that output. */
    waitOutput: OptionalString,
    /** This is true once the head is in the forge's merge queue. It has nothing to do with the board's queue. */
    queued: z.boolean().optional(),
  }),
  /** A person approved a bundle at this commit. */
  approved: z.object({ bundle: BundleNumber, commit: z.string() }),
  /** A bundle was merged into the base. */
  merged: z.object({
    bundle: BundleNumber,
    /** This commit of the base merged the bundle. */
    commit: z.string(),
  }),
  /** A bundle failed its check, so its items are to be bundled again in two halves, to find the item at fault. */
  split: z.object({
    bundle: BundleNumber,
    /** This text says how the check failed. A split uses none of the items' attempts. */
    failure: OptionalString,
  }),
  /**
   * A bundle was given up, and its items go back to the agents. Each item has used one attempt, and its next agent is
   * told the `failure`.
   */
  rejected: z.object({ bundle: BundleNumber, failure: z.string() }),
  /** A bundle was closed without a merge, and its items are to be bundled again. No item has used an attempt. */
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
