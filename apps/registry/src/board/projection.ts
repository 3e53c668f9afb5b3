import { board, itemOf, itemTextHash, latestFailures, shorten } from '@wakeline/domain';
import type { BoardBundle, BoardChange, BoardItem, BoardRecord, FailedAttempt, Lineage } from '@wakeline/domain';
import { sha256, type Link } from '@wakeline/log';
import { entityProjection, type EntityTables, type Follower, type KindProjection } from '@wakeline/projection';
import type { RowWriter } from '@wakeline/projection';

interface Row {
  /** The board's id, a space, and the bundle's number or the item's key. An item's id can be used again. */
  name: string;
  id: string;
  /** The revision at which it was added. */
  key: number;
  open: boolean;
  json: string;
}

interface PartTables {
  items: Row & { item: string; unblocker: boolean; state: string; agent: string | null; brief: string };
  bundles: Row;
  commits: { id: string; commit: string; bundle: string; item: string; json: string };
}

export type BoardTables = EntityTables & PartTables;

const FAILURE_LINE_CHARS = 200;
const ROW =
  'name text collate "C" primary key, id text collate "C" not null, key bigint not null, open boolean not null, json text not null';

const summaries = entityProjection<BoardRecord, { forge: string }>({
  kind: board,
  version: 4,
  columns: 'forge text not null',
  columnsOf: ({ terms: { forge } }) => ({ forge }),
  indexes: [
    ...['items', 'bundles'].flatMap((table) => [
      `create index on ${table} (id, key)`,
      `create index on ${table} (id, key) where open`,
    ]),
    'create index on items (id, agent)',
    'create index on items (id, item)',
    'create index on commits (commit)',
  ],
  tagsOf: () => [],
  follow: (tables) => follow(tables as unknown as RowWriter<PartTables>),
}) as unknown as KindProjection<BoardTables>;

/** A row for each board; and for each item and bundle, with the texts and the closed ones that its state leaves out. */
export const boards: KindProjection<BoardTables> = {
  ...summaries,
  heavy: true,

  tables: [
    ...summaries.tables,
    // A board's whole state is written at each commit, and compressing it would take most of that time.
    'alter table entities alter json set storage external',
    `create table items (${ROW}, item text collate "C" not null, unblocker boolean not null, state text not null, agent text, brief text not null)`,
    `create table bundles (${ROW})`,
    'create table commits (id text collate "C", commit text collate "C", bundle text collate "C", item text collate "C", json text not null)',
  ],
};

/** What a transaction changes of one row. With a key, it is a new one. */
interface Patch<Value> {
  id: string;
  key?: number;
  open?: boolean;
  fields: Partial<Value>;
  /** For an item: the attempts that failed in this transaction. */
  failures?: FailedAttempt[];
}

function follow(tables: RowWriter<PartTables>): Follower<BoardRecord> {
  const [items, bundles] = [new Map<string, Patch<BoardItem>>(), new Map<string, Patch<BoardBundle>>()];
  const commits: PartTables['commits'][] = [];

  function see(before: BoardRecord | undefined, after: BoardRecord, { id, change, event }: Link): void {
    const { name, data } = change as BoardChange;
    const patch = <Value>(
      all: Map<string, Patch<Value>>,
      part: string | number,
      fields: Partial<Value>,
      more = {},
    ): void => {
      const known = all.get(`${id} ${part}`);
      all.set(`${id} ${part}`, { id, ...known, ...more, fields: { ...known?.fields, ...fields } });
    };
    const fresh = { key: event.revision, open: true };
    const itemBefore = (item: string | undefined): BoardRecord['items'][number] | undefined =>
      before?.items.find((known) => known.item === item);
    const patchItem = (item: string | undefined, fields: Partial<BoardItem>, more = {}): void => {
      const known = itemBefore(item);
      if (known) patch(items, known.added, fields, more);
    };
    const failAttempt = (item: string, reason: string): void => {
      const { added, agent = null } = itemBefore(item) ?? {};
      const earlier = items.get(`${id} ${added}`)?.failures ?? [];
      const failures = [...earlier, { agent, time: event.time, reason }];
      const failureLine = shorten(reason.trim().split('\n', 1)[0] ?? '', FAILURE_LINE_CHARS);
      patchItem(item, { failure: reason, failureLine }, { failures });
    };
    if (name === 'added') patch(items, event.revision, { title: data.title, body: data.body, failure: null }, fresh);
    if (name === 'bundled') patch(bundles, data.bundle, { failure: null, contents: data.contents }, fresh);
    if (name === 'revised' && data.head) patch(bundles, data.bundle, { contents: data.contents });
    if (name === 'revised' && data.waitsFor) patch(bundles, data.bundle, { waitOutput: data.waitOutput });
    if (name === 'edited' && data.title) patchItem(data.item, { title: data.title });
    if (name === 'edited' && data.body !== undefined) patchItem(data.item, { body: data.body });
    if (name === 'returned' && data.failure !== undefined) failAttempt(data.item, data.failure);
    if (name === 'rejected') {
      const rejected = after.bundles.find(({ bundle }) => bundle === data.bundle);
      for (const item of rejected?.items ?? []) failAttempt(item, data.failure);
    }
    if (name === 'removed')
      patchItem(data.item, { state: name, since: event.time }, { open: after.items.length === before?.items.length });
    if (name === 'tidied') patchItem(data.item, {}, { open: false });
    if (name === 'tidied' && data.bundle) patch(bundles, data.bundle, {}, { open: false });
    if (name === 'split' || name === 'rejected') patch(bundles, data.bundle, { failure: data.failure });
    for (const item of changed(before?.items, after.items)) patch(items, item.added, itemOf(item));
    for (const bundle of changed(before?.bundles, after.bundles))
      patch(bundles, bundle.bundle, bundle.waitsFor ? bundle : { ...bundle, waitOutput: undefined });
    if (name !== 'bundled' && name !== 'revised' && name !== 'merged') return;
    const { head, items: members = [] } = after.bundles.find(({ bundle }) => bundle === data.bundle) ?? {};
    // After a fast-forward the base is at one item's own commit, and at none that stands for all.
    if (name === 'merged' && data.commit === head) return;
    for (const { item, added, agent, branch, commit: landed, since } of before?.items ?? []) {
      if (!members.includes(item)) continue;
      const made =
        name === 'merged'
          ? [data.commit]
          : (data.commits && Object.hasOwn(data.commits, item) && data.commits[item]) || [];
      const json = JSON.stringify({ item, agent, branch, landed, bundledAt: name === 'bundled' ? event.time : since });
      for (const commit of made)
        commits.push({ id, commit, bundle: `${id} ${data.bundle}`, item: `${id} ${added}`, json });
    }
  }

  async function merged<Value>(
    table: 'items' | 'bundles',
    patches: Map<string, Patch<Value>>,
  ): Promise<(Omit<Row, 'json'> & { value: Value })[]> {
    const stored = await tables.find(table, 'name', patches.keys());
    const known = new Map(stored.map((row) => [row.name, row]));
    return [...patches].map(([name, { id, key, open, fields }]) => {
      const row = known.get(name);
      const value = { ...(JSON.parse(row?.json ?? '{}') as Value), ...fields };
      return { name, id, key: key ?? row?.key ?? 0, open: open ?? row?.open ?? true, value };
    });
  }

  async function finish(): Promise<void> {
    const itemRows = (await merged('items', items)).map(({ value, ...row }) => {
      const { title, body = '', failure, failures: stored = [], failuresLeftOut: leftOutBefore = 0, ...rest } = value;
      const all = [...stored, ...(items.get(row.name)?.failures ?? [])];
      const failures = latestFailures(all);
      const failuresLeftOut = leftOutBefore + all.length - failures.length;
      const brief = { ...rest, title, textHash: itemTextHash({ title, body }, sha256) };
      return {
        ...row,
        item: rest.item,
        unblocker: rest.unblocker,
        state: rest.state,
        agent: rest.agent,
        brief: JSON.stringify(brief),
        json: JSON.stringify({ ...brief, body, failure, failures, failuresLeftOut }),
      };
    });
    await tables.insert('items', itemRows, 'name');
    const bundleRows = (await merged('bundles', bundles)).map(({ value, ...row }) => ({
      ...row,
      json: JSON.stringify(value),
    }));
    await tables.insert('bundles', bundleRows, 'name');
    await tables.insert('commits', commits);
  }
  return { see, finish };
}

/** The fold leaves what it doesn't change as the same object, and never changes the order. */
function changed<Part>(before: readonly Part[] = [], after: readonly Part[]): Part[] {
  const known = new Set(before.length > after.length ? before : []);
  return after.filter((part, at) => part !== before[at] && !known.has(part));
}

export type StoredLineage = Omit<Lineage, 'commit' | 'title' | 'bundle'>;
