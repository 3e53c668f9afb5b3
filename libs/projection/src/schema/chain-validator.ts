import { link, SYSTEM_SUBJECT, systemEventDataOf, type Entry, type Link } from '@wakeline/log';
import type { RowCache } from '../projection.js';
import { skippedMessagesOf, type HeadRow, type SkippedMessage } from './heads-table.js';
import type { TableWriter } from './table-writer.js';

/** A quarantined entity's row lists no more than this many skipped messages. */
const MAX_SKIPPED_MESSAGES = 100;
/** No message has this position, so no removal takes an item with this position off the list. */
const NO_POSITION = 0;
/** The rough size of a row in the cache, without its quarantine. */
const HEAD_ROW_BYTES = 200;
const MAX_KEY_CHARS = 300;
const NOT_PRINTABLE_ASCII = /[^ -~]/g;

/**
 * Decides which entries a projection is given, during one transaction. It checks each entry against its entity's hash
 * chain, whose last event is in the `heads` table.
 *
 * A valid next event goes to the projection. A foreign message quarantines its entity, whose later entries are skipped
 * too. An event of a newer release stalls the whole view, because skipping it would leave the rows wrong.
 */
export class ChainValidator {
  /** The last entry that was dealt with, where the checkpoint may move to. */
  lastEntry: Entry | undefined;
  /** Why the view can't go past `lastEntry`: the next event is of a newer release. */
  stall: string | undefined;
  /** What was wrong with each message that quarantined an entity in this transaction. */
  readonly quarantineDetails: string[] = [];
  /** The rows that this transaction has touched. A subject that was looked up and has no row maps to `undefined`. */
  private readonly heads = new Map<string, HeadRow | undefined>();

  constructor(
    private readonly tables: TableWriter<{ heads: HeadRow }>,
    /** Whether an entry is of a kind that the projection takes. */
    private readonly isWanted: (entry: Entry) => boolean,
    private readonly cache: RowCache<HeadRow>,
  ) {}

  get entityCount(): number {
    return this.heads.size;
  }

  /** Returns the entries that the projection must apply. It stops early if the view stalls. */
  async validate(entries: readonly Entry[]): Promise<Link[]> {
    const wantedKeys = entries.filter(this.isWanted).map(({ subject }) => keyOf(subject));
    await this.loadHeads(wantedKeys);

    const links: Link[] = [];
    for (const entry of entries) {
      const next = this.isWanted(entry) ? this.validateEntry(entry) : undefined;
      if (this.stall) break;
      if (next) links.push(next);

      const removal = systemEventDataOf(entry, 'removed');
      if (removal) await this.forgetRemovedMessage(keyOf(String(removal.subject)), removal.position);
      this.lastEntry = entry;
    }
    return links;
  }

  /** Writes the touched rows of `heads`. Call it once, before the commit. */
  async saveHeads(): Promise<void> {
    const rows = [...this.heads.values()].filter((row) => row !== undefined);
    for (const row of rows) this.cache.set(row.subject, row, { size: HEAD_ROW_BYTES + (row.quarantine?.length ?? 0) });
    await this.tables.insert('heads', rows, 'subject');
  }

  private validateEntry(entry: Entry): Link | undefined {
    const subject = keyOf(entry.subject);
    const head = this.heads.get(subject);
    // The system entity's chain continues past a foreign message, since the record of that message's removal is part of
    // it.
    if (head?.quarantine && subject !== SYSTEM_SUBJECT) {
      const detail = `the message at position ${entry.position} on ${subject} follows an invalid one`;
      this.recordSkipped(subject, [entry.position, detail]);
      return undefined;
    }

    const next = link(entry, head?.revision ? head : undefined);
    if (!('fault' in next)) {
      const { position, revision, hash } = next.head;
      this.heads.set(subject, { subject, position, revision, hash, quarantine: head?.quarantine ?? null });
      return next;
    }

    if (next.fault === 'newer_event') {
      this.stall = next.detail;
    } else {
      this.quarantineDetails.push(next.detail);
      this.recordSkipped(subject, [entry.position, next.detail]);
    }
    return undefined;
  }

  private recordSkipped(subject: string, message: SkippedMessage): void {
    const head = this.heads.get(subject);
    const skipped = skippedMessagesOf(head?.quarantine);
    const hasOverflowed = skipped.some(([position]) => position === NO_POSITION);
    if (hasOverflowed) return;

    skipped.push(skipped.length < MAX_SKIPPED_MESSAGES ? message : overflowOf(subject));
    const quarantine = JSON.stringify(skipped);
    this.heads.set(subject, { position: 0, revision: 0, hash: '', ...head, subject, quarantine });
  }

  /**
   * An admin has removed a message from the log. If it was the entity's only skipped message, the quarantine is over.
   */
  private async forgetRemovedMessage(subject: string, removedPosition: unknown): Promise<void> {
    await this.loadHeads([subject]);
    const head = this.heads.get(subject);
    if (!head) return;

    const remaining = skippedMessagesOf(head.quarantine).filter(([position]) => position !== removedPosition);
    head.quarantine = remaining.length > 0 ? JSON.stringify(remaining) : null;
  }

  private async loadHeads(subjects: string[]): Promise<void> {
    const untouched = subjects.filter((subject) => !this.heads.has(subject));
    for (const subject of untouched) this.heads.set(subject, this.cache.get(subject));

    const uncached = untouched.filter((subject) => !this.heads.get(subject));
    const rows = await this.tables.find('heads', 'subject', uncached);
    for (const row of rows) this.heads.set(row.subject, row);
  }
}

/** Stands for the skipped messages that are not listed. The view can't tell when the last of them has been removed. */
function overflowOf(subject: string): SkippedMessage {
  const advice = 'once all are removed, run `wakeline rebuild`';
  return [NO_POSITION, `more than ${MAX_SKIPPED_MESSAGES} messages on ${subject} were skipped; ${advice}`];
}

/**
 * A subject as a key of `heads`. A foreign message may have any subject at all, and its key must still fit an index.
 */
function keyOf(subject: string): string {
  return subject.slice(0, MAX_KEY_CHARS).replace(NOT_PRINTABLE_ASCII, '?');
}
