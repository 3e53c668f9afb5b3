import { expandItemRecord, itemTextHash, latestFailures, shorten } from '@wakeline/domain';
import type { BoardBundle, BoardChange, BoardItem, BoardRecord, FailedAttempt } from '@wakeline/domain';
import { sha256, type Link } from '@wakeline/log';
import type { StateObserver, RowWriter } from '@wakeline/projection';
import { commitRowsOf } from './commit-rows.js';
import type { PartRow, CollectionTables } from './tables.js';

const FAILURE_LINE_CHARS = 200;

/** What one transaction changes in one row. A patch that has a key is for a new row. */
interface Patch<Value> {
  id: string;
  key?: number;
  open?: boolean;
  fields: Partial<Value>;
  /** For an item, the attempts that failed in this transaction. */
  failures?: FailedAttempt[];
}

type Patches<Value> = Map<string, Patch<Value>>;
type Columns = Pick<Patch<unknown>, 'key' | 'open' | 'failures'>;
type PatchedRow<Value> = Omit<PartRow, 'json'> & { value: Value };

/**
 * Writes the rows of items, bundles and commits for one transaction of the view of boards.
 * It collects each event's changes as patches, so that a row is read and written once however many events touch it.
 */
export class PartsWriter implements StateObserver<BoardRecord> {
  private readonly items: Patches<BoardItem> = new Map();
  private readonly bundles: Patches<BoardBundle> = new Map();
  private readonly commits: CollectionTables['commits'][] = [];

  constructor(private readonly tables: RowWriter<CollectionTables>) {}

  onChange(before: BoardRecord | undefined, after: BoardRecord, link: Link): void {
    this.patchItemsFromEvent(before, after, link);
    this.patchBundlesFromEvent(link);
    for (const item of changedParts(before?.items, after.items)) {
      addPatch(this.items, link.id, item.added, expandItemRecord(item));
    }
    for (const bundle of changedParts(before?.bundles, after.bundles)) {
      // `waitOutput` is the output of the check that the bundle waits on, so it is cleared when the wait is over.
      const fields = bundle.waitsFor ? bundle : { ...bundle, waitOutput: undefined };
      addPatch(this.bundles, link.id, bundle.bundle, fields);
    }
    this.commits.push(...commitRowsOf(before, after, link));
  }

  async finish(): Promise<void> {
    const items = await this.applyPatches('items', this.items);
    const itemRows = items.map((row) => toItemRow(row, this.items.get(row.name)?.failures ?? []));
    await this.tables.insert('items', itemRows, 'name');

    const bundles = await this.applyPatches('bundles', this.bundles);
    const bundleRows = bundles.map(({ value, ...row }) => ({ ...row, json: JSON.stringify(value) }));
    await this.tables.insert('bundles', bundleRows, 'name');

    await this.tables.insert('commits', this.commits);
  }

  /**
   * Takes from an event what the board's state doesn't keep about its items: their texts, failures and closing. The
   * event `tidied` says that the state has dropped a closed item.
   */
  private patchItemsFromEvent(before: BoardRecord | undefined, after: BoardRecord, { id, change, event }: Link): void {
    const { name, data } = change as BoardChange;
    const findItem = (item: string | undefined): BoardRecord['items'][number] | undefined =>
      before?.items.find((candidate) => candidate.item === item);
    const patchItem = (item: string | undefined, fields: Partial<BoardItem>, columns?: Columns): void => {
      const found = findItem(item);
      if (found) addPatch(this.items, id, found.added, fields, columns);
    };
    const failAttempt = (item: string, reason: string): void => {
      const { added, agent = null } = findItem(item) ?? {};
      const earlier = this.items.get(`${id} ${added}`)?.failures ?? [];
      const failures = [...earlier, { agent, time: event.time, reason }];
      const failureLine = shorten(reason.trim().split('\n', 1)[0] ?? '', FAILURE_LINE_CHARS);
      patchItem(item, { failure: reason, failureLine }, { failures });
    };

    switch (name) {
      case 'added': {
        const fields = { title: data.title, body: data.body, failure: null };
        addPatch(this.items, id, event.revision, fields, { key: event.revision, open: true });
        break;
      }
      case 'edited':
        if (data.title) patchItem(data.item, { title: data.title });
        if (data.body !== undefined) patchItem(data.item, { body: data.body });
        break;
      case 'returned':
        if (data.failure !== undefined) failAttempt(data.item, data.failure);
        break;
      case 'rejected': {
        const rejected = after.bundles.find(({ bundle }) => bundle === data.bundle);
        for (const item of rejected?.items ?? []) failAttempt(item, data.failure);
        break;
      }
      case 'removed': {
        // A removed item stays in the state while the bundler still has something to clean up for it.
        const isStillInState = after.items.length === before?.items.length;
        patchItem(data.item, { state: name, since: event.time }, { open: isStillInState });
        break;
      }
      case 'tidied':
        patchItem(data.item, {}, { open: false });
    }
  }

  /** Takes from an event what the board's state doesn't keep about its bundles: their contents, output and closing. */
  private patchBundlesFromEvent({ id, change, event }: Link): void {
    const { name, data } = change as BoardChange;
    switch (name) {
      case 'bundled': {
        const fields = { failure: null, contents: data.contents };
        addPatch(this.bundles, id, data.bundle, fields, { key: event.revision, open: true });
        break;
      }
      case 'revised':
        if (data.head) addPatch(this.bundles, id, data.bundle, { contents: data.contents });
        if (data.waitsFor) addPatch(this.bundles, id, data.bundle, { waitOutput: data.waitOutput });
        break;
      case 'split':
      case 'rejected':
        addPatch(this.bundles, id, data.bundle, { failure: data.failure });
        break;
      case 'tidied':
        if (data.bundle) addPatch(this.bundles, id, data.bundle, {}, { open: false });
    }
  }

  private async applyPatches<Value>(table: 'items' | 'bundles', patches: Patches<Value>): Promise<PatchedRow<Value>[]> {
    const storedRows = await this.tables.find(table, 'name', patches.keys());
    const storedByName = new Map(storedRows.map((row) => [row.name, row]));
    return [...patches].map(([name, { id, key, open, fields }]) => {
      const stored = storedByName.get(name);
      const value = { ...(JSON.parse(stored?.json ?? '{}') as Value), ...fields };
      return { name, id, key: key ?? stored?.key ?? 0, open: open ?? stored?.open ?? true, value };
    });
  }
}

/** `partKey` is a bundle's number, or the revision at which an item was added. */
function addPatch<Value>(
  patches: Patches<Value>,
  id: string,
  partKey: string | number,
  fields: Partial<Value>,
  columns: Columns = {},
): void {
  const name = `${id} ${partKey}`;
  const earlier = patches.get(name);
  patches.set(name, { id, ...earlier, ...columns, fields: { ...earlier?.fields, ...fields } });
}

function toItemRow({ value, ...row }: PatchedRow<BoardItem>, newFailures: FailedAttempt[]): CollectionTables['items'] {
  const { title, body = '', failure, failures: stored = [], failuresLeftOut: leftOutBefore = 0, ...rest } = value;
  const allFailures = [...stored, ...newFailures];
  const failures = latestFailures(allFailures);
  const failuresLeftOut = leftOutBefore + allFailures.length - failures.length;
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
}

/**
 * The items or bundles that an event changed. The fold keeps their order, and keeps each unchanged one as the same
 * object.
 */
function changedParts<Part>(before: readonly Part[] = [], after: readonly Part[]): Part[] {
  // Once a part is dropped, the later parts are at other indexes, so only a set can show that they are unchanged.
  const unchanged = new Set(before.length > after.length ? before : []);
  return after.filter((part, index) => part !== before[index] && !unchanged.has(part));
}
