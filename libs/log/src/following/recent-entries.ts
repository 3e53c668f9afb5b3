import { isTombstoned, type Entry } from '../entry.js';
import { matcherOf, type Page, type Selection } from './selection.js';

const MAX_BYTES = 8 * 1024 * 1024;

/**
 * The log's last entries, in memory, so that readers who keep up need no read of their own. It has every entry after
 * the position `after`, up to the position `through`.
 */
export class RecentEntries {
  after: number;
  private readonly entries: Entry[] = [];
  private bytes = 0;

  constructor(public through: number) {
    this.after = through;
  }

  add(entries: readonly Entry[]): void {
    for (const { position, subject, body } of entries) {
      // The body is copied, because it is a slice that would keep all of a socket's buffer alive.
      this.entries.push({ position, subject, body: new Uint8Array(body) });
      this.bytes += body.length;
      this.through = position;
    }
    this.dropWhile(() => this.bytes > MAX_BYTES);
  }

  /**
   * Drops deleted entities' events from before their tombstones, so that a reader gets only what the log still has. All
   * older entries are dropped too, because the range in memory must have no holes.
   */
  dropErasable(subjects: ReadonlySet<string>): void {
    const last = this.entries.findLast((entry) => subjects.has(entry.subject) && !isTombstoned(entry));
    if (last) this.dropWhile(({ position }) => position <= last.position);
  }

  /** The selected entries after a position. The page ends once it has `maxBytes`. */
  page(selection: Selection, after: number, maxBytes: number): Page {
    const isSelected = matcherOf(selection);
    const entries: Entry[] = [];
    let bytes = 0;
    const firstIndex = this.entries.findLastIndex(({ position }) => position <= after) + 1;
    for (const entry of this.entries.slice(firstIndex)) {
      if (bytes >= maxBytes) return { entries, through: entry.position - 1 };
      if (!isSelected(entry.subject)) continue;
      entries.push(entry);
      bytes += entry.body.length;
    }
    return { entries, through: this.through };
  }

  private dropWhile(shouldDrop: (oldest: Entry) => boolean): void {
    let count = 0;
    for (const entry of this.entries) {
      if (!shouldDrop(entry)) break;
      this.bytes -= entry.body.length;
      this.after = entry.position;
      count++;
    }
    this.entries.splice(0, count);
  }
}
