import { z } from 'zod';
import { Id, Time, type Lease } from '../../core/index.js';
import { BoardSettings, RaisedNotice, STORED_NOTICE_KINDS, BundleWait, type StoredNotice } from './events.js';
import type { BoardTotals } from './totals.js';

/**
 * The folded state of a board, which is one git repository's queue of work. The state has no item's title or body: the
 * registry's view keeps those. A closed item or bundle stays in the state only until the bundler has tidied it.
 */
export interface BoardRecord extends Pick<BoardSummary, 'id' | 'createdAt' | 'updatedAt' | 'revision'> {
  /** These are the board's settings. `terms` is their stored name. */
  terms: BoardSettings;
  notices: StoredNotice[];
  /** The oldest item comes first. */
  items: ItemRecord[];
  bundles: Bundle[];
  /** How many items have ever been merged or removed. */
  closed: { merged: number; removed: number };
  totals: BoardTotals;
  /** The number of the latest bundle. Bundles are numbered from 1. */
  lastBundle: number;
  /** The bundler whose lease ended last. `fellSilent` means that the lease expired. */
  lastBundler: { worker: string; until: string; fellSilent: boolean } | null;
  /** The lease of the current bundler. */
  lease: (Lease & { worker: string }) | null;
}

/** The fields of a board's state that one event changes. */
export type BoardUpdate = Partial<BoardRecord>;

export const BOARD_LIMITS = {
  /** @limit boards A board's open items. */
  openItems: 2000,
  /** @limit boards The failed attempts at an item. Then the item is parked. */
  attempts: 3,
  /** @limit boards The items in one bundle. */
  bundleItems: 32,
  notices: 32,
  /** @limit boards An item's body. */
  bodyChars: 65_536,
  /** @limit boards The reason of a failed attempt. The end of a longer reason is kept. */
  failureChars: 8192,
  /** The size of all of an item's failures, as JSON. A reply has room for this much beside the longest body. */
  failuresBytes: 75_000,
  waitReasonChars: 500,
  // These three limit the commits and files that are listed for a bundle, so that the lists fit in an event.
  listedCommits: 50,
  listedFiles: 200,
  listedChars: 160,
} as const;

/**
 * Every state that a board's item can be in. A `ready` item waits for an agent. An agent holds the item while it is
 * `assigned`, and `working` from the first reported commit. Finished work is `landed` until it is `bundled`, and then
 * `merged`. A `parked` item has used all its attempts, and waits for a person.
 */
export const ITEM_STATES = [
  'ready',
  'assigned',
  'working',
  'landed',
  'bundled',
  'merged',
  'parked',
  'removed',
] as const;
export const ItemState = z.enum(ITEM_STATES);
export type ItemState = z.infer<typeof ItemState>;

/** One piece of work, as queries show it. The state has the more compact `ItemRecord`. */
export const Item = z.object({
  item: z.string(),
  added: z.int().describe("The board's revision when the item was added. It tells apart items that had the same id"),
  state: ItemState,
  agent: z.string().nullable().describe('The agent that holds the item, or that landed it'),
  assignment: z.int().nullable().describe("The board's revision when that agent took the item"),
  branch: z
    .string()
    .nullable()
    .describe("The git branch of the item's latest agent. Null until an agent takes the item"),
  commit: z.string().nullable().describe("The item's latest commit that is known to be pushed"),
  unblocker: z.boolean().describe('Whether the item is urgent, and so is handed out and merged before the others'),
  attempts: z.int().describe('How many attempts have failed'),
  bundle: z.int().nullable().describe("The number of the item's bundle, while the item is bundled or merged"),
  since: Time.describe('When the item came to this state, or got its latest commit'),
  landedAt: Time.nullable().describe("When the item's work landed, unless that work came back"),
  issue: z.boolean().describe("Whether the item is the forge's issue with that number"),
  reopened: z.int().describe("How often the item's issue was merged and then reopened"),
  branches: z
    .record(z.string(), z.string().nullable())
    .describe('The branches that the item has had, each with its last known commit'),
  group: z.string().nullable().describe('While a bundle is being split: the half that the item is in'),
  due: z.boolean().describe('Whether the item is to be bundled without waiting for the schedule'),
});
export type Item = z.infer<typeof Item>;

/** The fields that an item has in every state. The branch and commit outlast an assignment, for the next agent. */
export interface ItemBase extends Pick<Item, 'item' | 'added' | 'since'> {
  /** A hash of the input that added the item, by which a duplicate is recognised. */
  fingerprint: string;
  unblocker?: boolean;
  issue?: boolean;
  reopened?: number;
  attempts?: number;
  branch?: string;
  commit?: string;
  branches?: Item['branches'];
}

interface AssignedFields {
  agent: string;
  assignment: number;
  branch: string;
}

interface LandedFields extends AssignedFields {
  commit: string;
  landedAt: string;
  group?: string;
  due?: boolean;
}

interface BundledFields extends LandedFields {
  bundle: number;
}

/** An item in one of these states has these fields, and lacks the fields that only other states have. */
type ItemInState<State extends ItemState, Fields = unknown> = ItemBase & { state: State } & Fields & NoOther<Fields>;
type NoOther<Fields> = Partial<Record<Exclude<keyof BundledFields, keyof ItemBase | keyof Fields>, never>>;

export type UnassignedItem = ItemInState<'ready' | 'parked'>;
export type HeldItem = ItemInState<'assigned' | 'working', AssignedFields>;

/**
 * An item in the state. A field that is false, 0 or empty is left out, because the state is copied and stored whole.
 */
export type ItemRecord =
  | UnassignedItem
  | HeldItem
  | ItemInState<'landed', LandedFields>
  | ItemInState<'bundled' | 'merged', BundledFields>
  | ItemInState<'removed', Partial<LandedFields>>;

/** Landed items that are checked and merged together, on a git branch of their own. */
export const Bundle = z.object({
  bundle: z.int(),
  /** Each state but `open` is named after the event that closed the bundle. */
  state: z.enum(['open', 'merged', 'split', 'rejected', 'dissolved']),
  branch: z.string(),
  items: z.array(z.string()),
  head: z.string().describe("The commit at the tip of the bundle's branch"),
  base: z.string().describe('The commit of the base branch that the bundle was built on'),
  waitsFor: BundleWait.nullable(),
  waitReason: z.string().nullable().describe('What the bundle waits for, in words, if `waitsFor` does not say enough'),
  queued: z.boolean().describe("Whether the bundle's head was put in the forge's merge queue"),
  pull: z.int().nullable().describe("The number of the bundle's pull request, if it has one"),
  approved: z.string().nullable().describe("The last head that the bundle's approval applied to"),
  earlierHeads: z.array(z.string()).describe('The latest earlier heads that made the same changes, on other bases'),
  built: z.string().describe('The last head that had only the items. Any later head has commits that a person pushed'),
  mergeCommit: z.string().nullable().describe('The commit of the base that merged the bundle. Null until the merge'),
  conflicted: z.boolean().describe("Whether the bundle's only item conflicts with the base"),
  replaces: z
    .string()
    .nullable()
    .describe("The commit that the bundle's branch was at when the bundle got its present head"),
  group: z
    .string()
    .nullable()
    .describe('For half of a split bundle: the number of the first bundle, a colon, and a letter for each split'),
  /** The event that created the bundle. The bundle's later events name that event as their cause. */
  origin: z.object({ id: z.string(), correlationId: z.string() }),
  since: Time.describe('When the bundle was opened or, if it is closed, when it was closed'),
});
export type Bundle = z.infer<typeof Bundle>;

/**
 * These kinds of notice are derived from the state. They last as long as their cause, and can't be dismissed.
 * - `waiting`: An open bundle waits for something.
 * - `bundler`: The board needs a bundler, and has none.
 * - `agent`: An agent holds an item, but has failed or stopped.
 */
const DERIVED_NOTICE_KINDS = ['waiting', 'bundler', 'agent'] as const;
export const NOTICE_KINDS = [...STORED_NOTICE_KINDS, ...DERIVED_NOTICE_KINDS] as const;
const BoardNotice = RaisedNotice.extend({ kind: z.enum(NOTICE_KINDS) });
export type BoardNotice = z.infer<typeof BoardNotice>;

const itemCountFields = Object.fromEntries(ITEM_STATES.map((state) => [state, z.int()])) as Record<ItemState, z.ZodInt>;

/** A board as queries and commands' replies show it, with the number of items in each state. */
export const BoardSummary = z.object({
  id: Id,
  ...BoardSettings.shape,
  ...itemCountFields,
  openBundles: z.int(),
  nextBundleAt: Time.nullable().describe('Null while no landed item waits to be bundled'),
  bundler: z.string().nullable().describe("The name of the process that holds the board's lease, if any does"),
  notices: z.array(BoardNotice).describe('What is wrong, and what bundles wait for'),
  createdAt: Time,
  updatedAt: Time,
  revision: z.int(),
});
export type BoardSummary = z.infer<typeof BoardSummary>;

/** Expands an item of the state into the item that queries show, by filling in the fields that were left out. */
export function expandItemRecord(record: ItemRecord): Item {
  const { item, state, fingerprint, ...storedFields } = record;
  return {
    item,
    state,
    agent: null,
    assignment: null,
    branch: null,
    commit: null,
    unblocker: false,
    attempts: 0,
    bundle: null,
    landedAt: null,
    issue: false,
    reopened: 0,
    branches: {},
    group: null,
    due: false,
    ...storedFields,
  };
}

const TEXT_HASH_CHARS = 16;

/** A bundler compares these hashes to see that an issue was edited, without reading every item's body. */
export function itemTextHash({ title, body }: { title: string; body: string }, hash: (text: string) => string): string {
  return hash(JSON.stringify([title, body])).slice(0, TEXT_HASH_CHARS);
}

/** Whether an agent is working on the item. */
export function isItemHeld<AnyItem extends Pick<Item, 'state'>>(
  item: AnyItem,
): item is AnyItem & Pick<HeldItem, 'state'> {
  return item.state === 'assigned' || item.state === 'working';
}

export function isItemClosed({ state }: Pick<Item, 'state'>): boolean {
  return state === 'merged' || state === 'removed';
}

/** Whether the bundle has commits that a person pushed to its branch. */
export function isBundleAmended({ head, built }: Pick<Bundle, 'head' | 'built'>): boolean {
  return head !== built;
}

type UrgencyFields = Partial<Pick<Item, 'due' | 'unblocker' | 'group'>>;

/** Whether a landed item skips the board's schedule: it is due, or an unblocker, or in half of a split bundle. */
export function isBundledAtOnce({ due, unblocker, group }: UrgencyFields): boolean {
  return Boolean(due || unblocker || group);
}

/** When a landed item is to be bundled. The schedule has a round every `bundleEveryMs`, from the board's creation. */
export function bundleTimeMs(
  item: Pick<Item, 'since'> & UrgencyFields,
  boardCreatedAt: string,
  bundleEveryMs: number,
): number {
  const landedMs = Date.parse(item.since);
  if (isBundledAtOnce(item)) return landedMs;

  const createdMs = Date.parse(boardCreatedAt);
  const nextRound = Math.ceil((landedMs - createdMs) / bundleEveryMs);
  return createdMs + nextRound * bundleEveryMs;
}

/** Whether the bundler may be pushing a bundle's merge at this moment. While it waits for the forge, it retries. */
export function mayBeMerging({ lease }: BoardRecord, { waitsFor }: Bundle): boolean {
  return lease !== null && (waitsFor === 'merge' || waitsFor === 'forge');
}
