import { z } from 'zod';
import type { Cause, Via } from '../kind.js';
import { Id, Time } from '../limits.js';
import { Notice, Terms, WaitsFor } from './events.js';

export const BOARD_LIMITS = {
  openItems: 2000,
  attempts: 3,
  bundleItems: 32,
  notices: 32,
  bodyChars: 65_536,
  failureChars: 8192,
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
  state: ItemState,
  agent: z.string().nullable().describe('Who holds it; from landed on, who did it'),
  branch: z.string().nullable(),
  commit: z.string().nullable().describe('Its latest work that is known to be pushed'),
  unblocker: z.boolean(),
  attempts: z.int().describe('How many have failed'),
  bundle: z.int().nullable(),
  since: Time.describe('When it came to this state, or got its latest commit'),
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
  pull: z.int().nullable(),
  approved: z.string().nullable().describe('The commit that `approve` was given for'),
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

export const BoardSummary = z.object({
  id: Id,
  ...Terms.shape,
  ...(Object.fromEntries(ITEM_STATES.map((state) => [state, z.int()])) as Record<ItemState, z.ZodInt>),
  openBundles: z.int(),
  nextBundleAt: Time.nullable().describe('Null while nothing has landed'),
  bundler: z.string().nullable(),
  notices: z
    .array(Notice.extend({ kind: z.enum([...Notice.shape.kind.options, 'waiting']) }))
    .describe('What needs a person'),
  createdAt: Time,
  updatedAt: Time,
  revision: z.int(),
});
export type BoardSummary = z.infer<typeof BoardSummary>;

/** In the state, a field that is null, false, 0 or empty is left out: the state is copied and stored whole. */
export type ItemRecord = Pick<Item, 'item' | 'state' | 'since'> & Partial<Item> & { fingerprint: string };

/** It holds no title or body. A closed item or bundle stays only until it is tidied. */
export interface BoardRecord extends Pick<BoardSummary, 'id' | 'createdAt' | 'updatedAt' | 'revision'> {
  terms: Terms;
  notices: Notice[];
  /** Oldest first. */
  items: ItemRecord[];
  bundles: Bundle[];
  closed: { merged: number; removed: number };
  lastBundle: number;
  lease: (Cause & { worker: string; ttlMs: number; via: Via }) | null;
}

export function itemOf({ item, state, fingerprint: _, ...record }: ItemRecord): Item {
  const unset = { agent: null, branch: null, commit: null, unblocker: false, attempts: 0, bundle: null };
  return { item, state, ...unset, issue: false, reopened: 0, branches: {}, group: null, due: false, ...record };
}

/** By it a bundler sees that an issue was edited, without reading every body. */
export function itemTextHash(
  { title, body }: Record<'title' | 'body', string>,
  hash: (text: string) => string,
): string {
  return hash(JSON.stringify([title, body])).slice(0, 16);
}

export function isHeld({ state }: Pick<Item, 'state'>): boolean {
  return state === 'assigned' || state === 'working';
}

export function isClosed({ state }: Pick<Item, 'state'>): boolean {
  return state === 'merged' || state === 'removed';
}

function isUrgent({ due, unblocker, group }: Pick<ItemRecord, 'due' | 'unblocker' | 'group'>): boolean {
  return Boolean(due || unblocker || group);
}

/** An unblocker's and a half's time is at once. Other work waits for the next beat of the board's own clock. */
export function bundleTimeMs(
  item: Pick<ItemRecord, 'since' | 'due' | 'unblocker' | 'group'>,
  createdAt: string,
  everyMs: number,
): number {
  const [landedMs, createdMs] = [Date.parse(item.since), Date.parse(createdAt)];
  if (isUrgent(item)) return landedMs;
  return createdMs + Math.ceil((landedMs - createdMs) / everyMs) * everyMs;
}

export function summarize(board: BoardRecord): BoardSummary {
  const { id, terms, items, bundles, closed, lease, notices, createdAt, updatedAt, revision } = board;
  const counts = { ready: 0, assigned: 0, working: 0, landed: 0, bundled: 0, parked: 0, ...closed };
  // Of those that wait for the beat, and of those that don't. Each command's reply has a summary, so few times are parsed.
  const oldest: [ItemRecord?, ItemRecord?] = [];
  for (const item of items) {
    const { state } = item;
    if (state !== 'merged' && state !== 'removed') counts[state]++;
    if (state !== 'landed') continue;
    const kind = isUrgent(item) ? 1 : 0;
    if (item.since <= (oldest[kind]?.since ?? item.since)) oldest[kind] = item;
  }
  const nextMs = Math.min(
    ...oldest.flatMap((item) => (item ? bundleTimeMs(item, createdAt, terms.bundleEveryMs) : [])),
  );
  return {
    ...{ id, ...terms, ...counts, openBundles: bundles.filter(({ state }) => state === 'open').length },
    nextBundleAt: nextMs < Infinity ? new Date(nextMs).toISOString() : null,
    ...{ bundler: lease?.worker ?? null, notices: [...notices, ...waitingIn(board)], createdAt, updatedAt, revision },
  };
}

/** These last as long as the wait does, and can't be dismissed. */
function waitingIn({ id, terms, bundles }: BoardRecord): BoardSummary['notices'] {
  return bundles.flatMap(({ bundle, waitsFor, approved, head }) => {
    const local = terms.forge === 'git';
    const what: Partial<Record<WaitsFor, string | false>> = {
      conflict: 'a person to resolve its conflict, or to close its pull request',
      base: 'its base to pass the checks by itself',
      checks: local && 'a check, which `wakeline bundle` makes only with --check',
      approval: local ? approved !== head && `\`wakeline board approve ${id} --bundle ${bundle}\`` : 'approval',
    };
    const why = waitsFor && what[waitsFor];
    return why ? { key: `waiting-${bundle}`, kind: 'waiting', message: `Bundle ${bundle} waits for ${why}` } : [];
  });
}
