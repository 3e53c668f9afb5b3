import { z } from 'zod';
import { Via, type ChangeOf } from '../../core/index.js';
import { BundleContents } from './contents.js';

export const ForgeKind = z.enum(['git', 'github', 'gitea', 'forgejo']);

export const WaitsFor = z.enum(['checks', 'base', 'approval', 'conflict', 'forge', 'merge']);
export type WaitsFor = z.infer<typeof WaitsFor>;

// Stored shapes leave out the limits on input, so that a limit can change while old events still read.
export const Terms = z.object({
  forge: ForgeKind,
  repository: z.string().optional(),
  base: z.string().optional(),
  approval: z.enum(['automatic', 'manual']),
  bundleEveryMs: z.int().min(1),
  abandonAfterMs: z.int(),
});
export type Terms = z.infer<typeof Terms>;

export const Notice = z.object({
  key: z.string(),
  kind: z.enum(['abandoned', 'parked', 'permission']),
  message: z.string(),
  item: z.string().optional(),
});

/** An older release takes an unknown value for a damaged log, so these kinds of notice have an event of their own. */
export const Flag = Notice.extend({ kind: z.enum(['fault', 'unmerged']) });
export type Notice = z.infer<typeof Notice> | z.infer<typeof Flag>;

const item = z.string();
const bundle = z.int();
const optional = z.string().optional();

const Built = z.object({
  head: z.string(),
  /** The commit of the base that it was made on. */
  base: z.string(),
  /** By item, the commits that its work became, and those that they were picked from. */
  commits: z.record(z.string(), z.array(z.string())),
  /** Its one item conflicts with the base, so it is that item's own commits. */
  conflicted: z.boolean(),
  contents: BundleContents.optional(),
});

export const events = {
  created: Terms,
  configured: Terms,
  added: z.object({
    item,
    title: z.string(),
    body: z.string(),
    unblocker: z.boolean(),
    issue: z.boolean(),
    reopened: z.int(),
    /** Of the command, by which a repeat is known. */
    fingerprint: z.string(),
  }),
  edited: z.object({ item, title: optional, body: optional, unblocker: z.boolean().optional() }),
  assigned: z.object({ item, agent: z.string(), branch: z.string() }),
  progressed: z.object({ item, commit: z.string() }),
  landed: z.object({ item, agent: z.string(), commit: z.string() }),
  /** It is ready again. With a failure, that was one of its attempts. */
  returned: z.object({ item, trigger: z.string(), failure: optional, commit: optional }),
  unparked: z.object({ item }),
  removed: z.object({ item, trigger: z.string(), reason: optional }),
  /** All that has landed is to be bundled now. */
  flushed: z.object({}),
  /** Its id is the bundler's lease. */
  claimed: z.object({ worker: z.string(), ttlMs: z.int().min(1).max(3_600_000), via: Via }),
  resigned: z.object({ trigger: z.string() }),
  bundled: Built.extend({ bundle, branch: z.string(), items: z.array(item) }),
  /** A new head comes with `conflicted` only if the bundler has built that head from the items alone. */
  revised: Built.partial().extend({
    bundle,
    /** Where the branch was when the bundle got a new head. */
    replaces: optional,
    /** An earlier head that makes the same changes as the new one, on another base. */
    sameAs: optional,
    pull: z.int().optional(),
    waitsFor: WaitsFor.optional(),
    waitReason: optional,
    /** The output of the check that it waits on, of which `waitReason` has only the end. */
    waitOutput: optional,
    queued: z.boolean().optional(),
  }),
  approved: z.object({ bundle, commit: z.string() }),
  merged: z.object({ bundle, commit: z.string() }),
  /** Its items are bundled again, in two halves. */
  split: z.object({ bundle, failure: optional }),
  /** Its items are ready again. */
  rejected: z.object({ bundle, failure: z.string() }),
  /** Its items are bundled again. */
  dissolved: z.object({ bundle }),
  /** Nothing is left of it to close or delete, so the board's state lets go of it. */
  tidied: z.object({ item: optional, bundle: bundle.optional() }),
  raised: Notice,
  flagged: Flag,
  dismissed: z.object({ key: z.string() }),
};

export type BoardChange = ChangeOf<typeof events>;
export type BoardData<Name extends BoardChange['name']> = Extract<BoardChange, { name: Name }>['data'];
