import { z } from 'zod';
import { Id, Time, type Lease } from '../../core/index.js';
import { Flag, Notice, Terms, WaitsFor } from './events.js';
import type { BoardTotals } from './totals.js';

export const BOARD_LIMITS = {
  openItems: 2000,
  attempts: 3,
  bundleItems: 32,
  notices: 32,
  bodyChars: 65_536,
  failureChars: 8192,
  /** As JSON. It is what a reply has room for beside the longest body. */
  failuresBytes: 75_000,
  waitReasonChars: 500,
  /** These three bound the commits and files that are listed for a bundle, so that the list fits in an event. */
  listedCommits: 50,
  listedFiles: 200,
  listedChars: 160,
} as const;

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

export const Item = z.object({
  item: z.string(),
  added: z.int().describe("The board's revision when it was added, which tells apart items that have had one id"),
  state: ItemState,
  agent: z.string().nullable().describe('Who holds it; from landed on, who did it'),
  assignment: z.int().nullable().describe("The board's revision when that agent took it"),
  branch: z.string().nullable(),
  commit: z.string().nullable().describe('Its latest work that is known to be pushed'),
  unblocker: z.boolean(),
  attempts: z.int().describe('How many have failed'),
  bundle: z.int().nullable(),
  since: Time.describe('When it came to this state, or got its latest commit'),
  landedAt: Time.nullable().describe('When its work landed, unless that work came back'),
  issue: z.boolean().describe("Whether it is the forge's issue of that number"),
  reopened: z.int(),
  branches: z.record(z.string(), z.string().nullable()).describe('Each that it has had, and its last known commit'),
  group: z.string().nullable().describe('While a bundle is split: the half that it is in'),
  due: z.boolean().describe('It is to be bundled without waiting for the schedule'),
});
export type Item = z.infer<typeof Item>;

export const Bundle = z.object({
  bundle: z.int(),
  state: z.enum(['open', 'merged', 'split', 'rejected', 'dissolved']),
  branch: z.string(),
  items: z.array(z.string()),
  head: z.string(),
  base: z.string(),
  waitsFor: WaitsFor.nullable(),
  waitReason: z.string().nullable().describe('What it waits for, in words, where `waitsFor` does not say enough'),
  queued: z.boolean().describe("Whether its head was put in the forge's merge queue"),
  pull: z.int().nullable(),
  approved: z.string().nullable().describe('The last head that its approval stood for'),
  earlierHeads: z.array(z.string()).describe('Its latest heads that made the same changes, on other bases'),
  built: z.string().describe('Its last head that had only its items. Any later head has commits that a person pushed'),
  mergeCommit: z.string().nullable(),
  conflicted: z.boolean(),
  replaces: z.string().nullable(),
  group: z
    .string()
    .nullable()
    .describe('For a half: the bundle that was first split, a colon, and a letter for each split'),
  origin: z.object({ id: z.string(), correlationId: z.string() }),
  since: Time,
});
export type Bundle = z.infer<typeof Bundle>;

/** The kinds of notice that last as long as their cause, and so can't be dismissed. */
const LASTING_NOTICES = ['waiting', 'bundler', 'agent'] as const;
export const NOTICE_KINDS = [...Notice.shape.kind.options, ...Flag.shape.kind.options, ...LASTING_NOTICES] as const;
const BoardNotice = Notice.extend({ kind: z.enum(NOTICE_KINDS) });
export type BoardNotice = z.infer<typeof BoardNotice>;

export const BoardSummary = z.object({
  id: Id,
  ...Terms.shape,
  ...(Object.fromEntries(ITEM_STATES.map((state) => [state, z.int()])) as Record<ItemState, z.ZodInt>),
  openBundles: z.int(),
  nextBundleAt: Time.nullable().describe('Null while nothing has landed'),
  bundler: z.string().nullable(),
  notices: z.array(BoardNotice).describe('What is wrong, and what bundles wait for'),
  createdAt: Time,
  updatedAt: Time,
  revision: z.int(),
});
export type BoardSummary = z.infer<typeof BoardSummary>;

/** What an item has in every state. Its branch and its commit outlast an assignment, for the next agent to go on from. */
export interface ItemBase extends Pick<Item, 'item' | 'added' | 'since'> {
  fingerprint: string;
  unblocker?: boolean;
  issue?: boolean;
  reopened?: number;
  attempts?: number;
  branch?: string;
  commit?: string;
  branches?: Item['branches'];
}

interface Assignment {
  agent: string;
  assignment: number;
  branch: string;
}

interface Landing extends Assignment {
  commit: string;
  landedAt: string;
  group?: string;
  due?: boolean;
}

interface Bundling extends Landing {
  bundle: number;
}

/** An item in these states has these fields, and lacks those that only other states have. */
type InState<State extends ItemState, Fields = unknown> = ItemBase & { state: State } & Fields & Absent<Fields>;
type Absent<Fields> = Partial<Record<Exclude<keyof Bundling, keyof ItemBase | keyof Fields>, never>>;

export type FreeItem = InState<'ready' | 'parked'>;
export type HeldItem = InState<'assigned' | 'working', Assignment>;

/** A field that is false, 0 or empty is left out, because a board's state is copied and stored whole. */
export type ItemRecord =
  | FreeItem
  | HeldItem
  | InState<'landed', Landing>
  | InState<'bundled' | 'merged', Bundling>
  | InState<'removed', Partial<Landing>>;

/** The state holds no title or body. A closed item or bundle stays only until it is tidied. */
export interface BoardRecord extends Pick<BoardSummary, 'id' | 'createdAt' | 'updatedAt' | 'revision'> {
  terms: Terms;
  notices: Notice[];
  /** Oldest first. */
  items: ItemRecord[];
  bundles: Bundle[];
  closed: { merged: number; removed: number };
  totals: BoardTotals;
  lastBundle: number;
  /** The bundler whose lease ended last. */
  lastBundler: { worker: string; until: string; fellSilent: boolean } | null;
  lease: (Lease & { worker: string }) | null;
}

export function itemOf({ item, state, fingerprint: _, ...record }: ItemRecord): Item {
  const unset = {
    agent: null,
    assignment: null,
    branch: null,
    commit: null,
    unblocker: false,
    attempts: 0,
    bundle: null,
    landedAt: null,
  };
  return { item, state, ...unset, issue: false, reopened: 0, branches: {}, group: null, due: false, ...record };
}

/** A bundler compares these hashes to see that an issue was edited, without reading every body. */
export function itemTextHash(
  { title, body }: Record<'title' | 'body', string>,
  hash: (text: string) => string,
): string {
  return hash(JSON.stringify([title, body])).slice(0, 16);
}

export function isHeld<Some extends Pick<Item, 'state'>>(item: Some): item is Some & Pick<HeldItem, 'state'> {
  return item.state === 'assigned' || item.state === 'working';
}

export function isClosed({ state }: Pick<Item, 'state'>): boolean {
  return state === 'merged' || state === 'removed';
}

/** Whether the bundle has commits that a person pushed to its branch. */
export function isAmended({ head, built }: Pick<Bundle, 'head' | 'built'>): boolean {
  return head !== built;
}

export function isUrgent({ due, unblocker, group }: Pick<Partial<Item>, 'due' | 'unblocker' | 'group'>): boolean {
  return Boolean(due || unblocker || group);
}

/** An unblocker's and a half's time is at once. Other work waits for the next beat of the board's own clock. */
export function bundleTimeMs(
  item: Pick<Item, 'since'> & Pick<Partial<Item>, 'due' | 'unblocker' | 'group'>,
  createdAt: string,
  everyMs: number,
): number {
  const landedMs = Date.parse(item.since);
  const createdMs = Date.parse(createdAt);
  if (isUrgent(item)) return landedMs;
  return createdMs + Math.ceil((landedMs - createdMs) / everyMs) * everyMs;
}
