import { link, SYSTEM_SUBJECT, systemEvent, type Entry, type Link } from '@wakeline/log';
import type { Kept } from './projection.js';
import type { Writer } from './writer.js';

const MAX_STRAYS = 100;
const HEAD_BYTES = 200;

/** `quarantine` lists, as JSON, the position of each message that was passed over, and why. */
export interface HeadRow {
  subject: string;
  position: number;
  revision: number;
  hash: string;
  quarantine: string | null;
}

type Stray = [position: number, detail: string];

export const HEADS_TABLE = [
  `create table heads (subject text collate "C" primary key, position bigint not null, revision bigint not null,
     hash text not null, quarantine text) with (fillfactor = 70)`,
  'create index on heads (subject) where quarantine is not null',
];

export function straysOf(quarantine: string | null | undefined): Stray[] {
  return JSON.parse(quarantine ?? '[]') as Stray[];
}

/** The end of each entity's chain, through one transaction. It decides which entries a projection is given. */
export class Chains {
  /** The last entry that was dealt with. */
  last: Entry | undefined;
  /** Why it can't go past `last`: the next event is of a newer release. */
  stall: string | undefined;
  /** Why entities were newly quarantined. */
  readonly quarantined: string[] = [];
  private readonly heads = new Map<string, HeadRow | undefined>();

  constructor(
    private readonly tables: Writer<{ heads: HeadRow }>,
    private readonly wanted: (entry: Entry) => boolean,
    private readonly kept: Kept<HeadRow>,
  ) {}

  get size(): number {
    return this.heads.size;
  }

  async link(entries: readonly Entry[]): Promise<Link[]> {
    const { wanted } = this;
    await this.read(entries.filter(wanted).map(({ subject }) => keyOf(subject)));
    const links: Link[] = [];
    for (const entry of entries) {
      const next = wanted(entry) ? this.take(entry) : undefined;
      if (this.stall) break;
      if (next) links.push(next);
      const removed = systemEvent(entry, 'removed');
      if (removed) await this.forget(keyOf(String(removed.subject)), removed.position);
      this.last = entry;
    }
    return links;
  }

  async finish(): Promise<void> {
    const rows = [...this.heads.values()].filter((row) => row !== undefined);
    for (const row of rows) this.kept.set(row.subject, row, { size: HEAD_BYTES + (row.quarantine?.length ?? 0) });
    await this.tables.insert('heads', rows, 'subject');
  }

  private take(entry: Entry): Link | undefined {
    const subject = keyOf(entry.subject);
    const head = this.heads.get(subject);
    // The system's chain goes on past a stray, since the record of that stray's removal is part of it.
    const next =
      head?.quarantine && subject !== SYSTEM_SUBJECT ? undefined : link(entry, head?.revision ? head : undefined);
    if (next && !('fault' in next)) {
      const { position, revision, hash } = next.head;
      this.heads.set(subject, { subject, position, revision, hash, quarantine: head?.quarantine ?? null });
      return next;
    }
    if (next?.fault === 'newer_event') return void (this.stall = next.detail);
    if (next) this.quarantined.push(next.detail);
    const stray = [
      entry.position,
      next?.detail ?? `the message at position ${entry.position} on ${subject} follows an invalid one`,
    ];
    const quarantine = JSON.stringify([...straysOf(head?.quarantine), stray].slice(0, MAX_STRAYS));
    this.heads.set(subject, { position: 0, revision: 0, hash: '', ...head, subject, quarantine });
    return undefined;
  }

  /** An admin removed a message. When it was the last stray, the quarantine is over. */
  private async forget(subject: string, position: unknown): Promise<void> {
    await this.read([subject]);
    const head = this.heads.get(subject);
    const strays = straysOf(head?.quarantine).filter(([at]) => at !== position);
    if (head) head.quarantine = strays.length > 0 ? JSON.stringify(strays) : null;
  }

  private async read(subjects: string[]): Promise<void> {
    const fresh = subjects.filter((subject) => !this.heads.has(subject));
    for (const subject of fresh) this.heads.set(subject, this.kept.get(subject));
    const unread = fresh.filter((subject) => !this.heads.get(subject));
    for (const row of await this.tables.find('heads', 'subject', unread)) this.heads.set(row.subject, row);
  }
}

// A message that names no entity may have any subject at all, and must still fit an index.
function keyOf(subject: string): string {
  return subject.slice(0, 300).replace(/[^ -~]/g, '?');
}
