import { KINDS, system } from '@wakeline/domain';
import { isTombstoned, logSubject, tombstoneIn, type Entry } from '../entry.js';
import type { Log } from '../jetstream/log.js';
import { SubjectCounts } from './subject-counts.js';
import { SystemChain } from './system-events.js';

const ERASABLE_SUBJECT_PREFIXES = KINDS.filter(({ erasure }) => erasure).map(({ name }) => logSubject(name, ''));
/** Beyond this many gaps, the last gap grows to take in the later ones. */
const MAX_LISTED_GAPS = 10_000;

export type PositionRange = readonly [first: number, last: number];

/** Events that the log should have, and does not. */
export interface Loss {
  count: number;
  /** The gaps that the events were in. Any positions beyond `count` held events that were erased on purpose. */
  among: PositionRange[];
}

/**
 * Finds lost events by accounting for every gap (a position with no entry) while a log is read in order.
 *
 * An entity's hash chain can't show that its last event is gone, and NATS silently skips a damaged message. But both
 * leave a gap. Only a tombstone, a recorded removal, a restore or an admin's acceptance of a loss explains a gap, and
 * each of these comes later in the log than the gaps that it explains. The gaps that stay unexplained are lost events.
 */
export class GapLedger {
  private gaps: PositionRange[] = [];
  private unexplainedCount = 0;
  /** By the subject of each entity that can be erased, how many of its events were read before any tombstone. */
  private readonly eventCounts = new SubjectCounts();
  private readonly systemChain = new SystemChain();

  /** `position` is the last position that has been accounted for. */
  constructor(public position = 0) {}

  get loss(): Loss | undefined {
    return this.unexplainedCount > 0 ? { count: this.unexplainedCount, among: [...this.gaps] } : undefined;
  }

  /** Accounts for the log's next entry, and for any gap before it. */
  addEntry(entry: Entry): void {
    this.addGapThrough(entry.position - 1);
    this.position = entry.position;
    this.accountForErasure(entry);
    this.accountForSystemEvent(entry);
  }

  /**
   * Call this first on a ledger that starts in the middle of a log. It reads the system entity's earlier events,
   * because the later events count only if they continue that hash chain.
   */
  async readEarlierSystemEvents(log: Log): Promise<void> {
    for await (const entry of log.walk(logSubject(system.name, '*'), 0, this.position)) {
      if (entry.position <= this.position) this.systemChain.extend(entry);
    }
  }

  /**
   * Reads the rest of a log, and returns what the log has lost. An entity that is deleted during a pass leaves gaps
   * whose tombstone is beyond the end of that pass. So a loss counts only after a pass that found no new gap.
   */
  async readToEnd(log: Log, onBatch?: () => Promise<void>): Promise<Loss | undefined> {
    for (;;) {
      const unexplainedBefore = this.unexplainedCount;
      const lastWritten = await log.lastWritten();
      for await (const entries of log.readRange(this.position, await log.end())) {
        for (const entry of entries) this.addEntry(entry);
        await onBatch?.();
      }
      this.addGapThrough(lastWritten);
      if (this.unexplainedCount === 0 || this.unexplainedCount === unexplainedBefore) return this.loss;
    }
  }

  private addGapThrough(position: number): void {
    if (position <= this.position) return;
    const lastGap = this.gaps.length >= MAX_LISTED_GAPS ? this.gaps.pop() : undefined;
    this.gaps.push([lastGap?.[0] ?? this.position + 1, position]);
    this.unexplainedCount += position - this.position;
    this.position = position;
  }

  /** A tombstone's revision says how many events came before it. Any of them that were not read were erased. */
  private accountForErasure(entry: Entry): void {
    const { subject } = entry;
    if (!ERASABLE_SUBJECT_PREFIXES.some((prefix) => subject.startsWith(prefix))) return;

    const tombstone = tombstoneIn(entry);
    if (tombstone) this.explain(tombstone.revision - 1 - this.eventCounts.get(subject));
    else if (!isTombstoned(entry)) this.eventCounts.increment(subject);
  }

  private accountForSystemEvent(entry: Entry): void {
    const change = this.systemChain.extend(entry)?.change;
    if (change?.name === 'removed') this.explainPosition(Number(change.data.position));
    if (change?.name === 'accepted') this.explain(Number(change.data.lost));
    // A restore that recorded no count explains every gap before it.
    if (change?.name === 'restored') this.explain(Number(change.data.empty ?? Infinity));
  }

  /** Explains a number of empty positions, without knowing which positions they are. */
  private explain(count: number): void {
    this.unexplainedCount = Math.max(0, this.unexplainedCount - Math.max(0, count));
    if (this.unexplainedCount === 0) this.gaps = [];
  }

  /** Explains one known position, and splits its gap around it. */
  private explainPosition(position: number): void {
    const index = this.gaps.findLastIndex(([first, last]) => first <= position && position <= last);
    const gap = this.gaps[index];
    if (!gap) return;

    const [gapFirst, gapLast] = gap;
    const sides: PositionRange[] = [
      [gapFirst, position - 1],
      [position + 1, gapLast],
    ];
    this.gaps.splice(index, 1, ...sides.filter(([first, last]) => first <= last));
    this.explain(1);
  }
}
