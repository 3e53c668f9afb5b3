import { counted, eventType, KINDS, system, type Kind, type SetAside } from '@wakeline/domain';
import { logSubject, parseEntry, type Entry } from '../entry.js';
import type { Log } from '../jetstream/log.js';
import { SystemChain } from './restoration.js';

const SHOWN_RANGES = 10;

const TOMBSTONES = KINDS.flatMap(({ name, erasure }: Kind) =>
  erasure ? [{ prefix: logSubject(name, ''), type: eventType(name, erasure.tombstone) }] : [],
);

export type PositionRange = readonly [first: number, last: number];

/** Events that the log should have, and does not. */
export interface Loss {
  count: number;
  /** Where they were. If these are more positions than `count`, the others held events that were erased on purpose. */
  among: PositionRange[];
}

/**
 * Accounts for each empty position, while a log is read in order.
 *
 * An entity's hash chain can't show that its last event is gone, and NATS passes over a damaged message without a word.
 * But either leaves an empty position. Only a tombstone, a recorded removal, a restore or an admin's acceptance of a
 * loss explains one, and each of those comes later in the log than the positions that it explains.
 */
export class GapLedger {
  private gaps: PositionRange[] = [];
  private unexplained = 0;
  /** For each entity that can be erased, how many of its events were read. */
  private readonly eventsRead = new Map<string, number>();
  private readonly system = new SystemChain();

  /** `position` is where the reading has come to. */
  constructor(public position = 0) {}

  get loss(): Loss | undefined {
    return this.unexplained > 0 ? { count: this.unexplained, among: [...this.gaps] } : undefined;
  }

  take(entry: Entry): void {
    this.skipTo(entry.position - 1);
    this.position = entry.position;
    this.takeErasable(entry);
    this.takeSystem(entry);
  }

  /** For a reading that begins in the middle of a log: it gives the system's earlier events, whose chain the later ones extend. */
  async readSystemSoFar(log: Log): Promise<void> {
    for await (const entry of log.walk(logSubject(system.name, '*'), 0, this.position))
      if (entry.position <= this.position) this.system.take(entry);
  }

  /**
   * Reads the rest of a log, and returns what it has lost. A delete that came during the reading has its tombstone further
   * on, so a loss counts only after a round of reading that found no new empty position.
   */
  async settle(log: Log, onBatch?: () => Promise<void>): Promise<Loss | undefined> {
    for (;;) {
      const before = this.unexplained;
      const written = await log.lastWritten();
      for await (const entries of log.readRange(this.position, await log.end())) {
        for (const entry of entries) this.take(entry);
        await onBatch?.();
      }
      this.skipTo(written);
      if (this.unexplained === 0 || this.unexplained === before) return this.loss;
    }
  }

  private skipTo(position: number): void {
    if (position <= this.position) return;
    this.gaps.push([this.position + 1, position]);
    this.unexplained += position - this.position;
    this.position = position;
  }

  private takeErasable(entry: Entry): void {
    const tombstone = TOMBSTONES.find(({ prefix }) => entry.subject.startsWith(prefix));
    if (!tombstone) return;
    const read = this.eventsRead.get(entry.subject) ?? 0;
    const { buffer, byteOffset, length } = entry.body;
    const event = Buffer.from(buffer, byteOffset, length).includes(tombstone.type) && parseEntry(entry)?.event;
    if (event && event.type === tombstone.type) this.explain(event.revision - 1 - read);
    // The subject is copied, since it is a slice that would keep a whole buffer alive.
    this.eventsRead.set(read > 0 ? entry.subject : Buffer.from(entry.subject).toString(), read + 1);
  }

  private takeSystem(entry: Entry): void {
    const change = this.system.take(entry)?.change;
    if (change?.name === 'removed') this.explainPosition(Number(change.data.position));
    if (change?.name === 'accepted') this.explain(Number(change.data.lost));
    // A restore that gave no count explains all that came before it.
    if (change?.name === 'restored') this.explain(Number(change.data.empty ?? Infinity));
  }

  private explain(count: number): void {
    this.unexplained = Math.max(0, this.unexplained - Math.max(0, count));
    if (this.unexplained === 0) this.gaps = [];
  }

  private explainPosition(position: number): void {
    const index = this.gaps.findLastIndex(([first, last]) => first <= position && position <= last);
    const gap = this.gaps[index];
    if (!gap) return;
    const rest: PositionRange[] = [
      [gap[0], position - 1],
      [position + 1, gap[1]],
    ];
    this.gaps.splice(index, 1, ...rest.filter(([first, last]) => first <= last));
    this.explain(1);
  }
}

function describePositions(ranges: readonly PositionRange[]): string {
  const shown = ranges.slice(0, SHOWN_RANGES).map(([first, last]) => (first === last ? first : `${first} to ${last}`));
  const more = ranges.length > SHOWN_RANGES ? ', and others' : '';
  return `${sizeOf(ranges) === 1 ? 'position' : 'positions'} ${shown.join(', ')}${more}`;
}

export function describeLoss({ count, among }: Loss): string {
  const where = count === sizeOf(among) ? 'at' : 'among';
  const loss = `${counted(count, 'event is', 'events are')} lost or damaged, ${where} ${describePositions(among)}`;
  if (where === 'at' && among.length === 1) return loss;
  return `${loss}. Some of those positions may be of events that a delete erased, which count as lost only if that delete is lost too`;
}

export function describeSetAside(all: readonly SetAside[]): string {
  const first = Math.min(...all.map(({ from }) => from));
  const last = Math.max(...all.map(({ through }) => through));
  // The audit trail's tables come last, and have every event whole.
  const schemas = `${counted(all.length, 'schema')}, such as ${all.at(-1)?.schema}`;
  return `the log lacks what the views had read at ${describePositions([[first, last]])}. Their tables are set aside in ${schemas}`;
}

function sizeOf(ranges: readonly PositionRange[]): number {
  return ranges.reduce((sum, [first, last]) => sum + last - first + 1, 0);
}

export const LOSS_REMEDY =
  'Restore a backup with `wakeline restore`, or with `wakeline dev --data NEW --restore BACKUP`. ' +
  'A restore brings back what was deleted or revoked after the backup. ' +
  'To go on without those events, run `wakeline system accept main`';
