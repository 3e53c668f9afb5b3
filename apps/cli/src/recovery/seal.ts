import { LOG, Position } from '@wakeline/domain';
import { logSubject, type Link } from '@wakeline/log';
import { z } from 'zod';
import { FormatVersion, readJson, writeWhole } from '../files.js';
import type { Replay } from './replay.js';
import type { Report } from './report.js';

const Head = z.object({
  position: Position,
  revision: z.int(),
  hash: z
    .string()
    .trim()
    .toLowerCase()
    .regex(/^[\da-f]{64}$/, 'must be 64 hex digits'),
});

const Seal = z.object({
  format: z.literal('wakeline-seal'),
  version: FormatVersion,
  position: Position,
  /** By `<kind>.<id>`. */
  entities: z.record(z.string(), Head),
});

export async function writeSeal(path: string, replay: Replay): Promise<void> {
  const heads = [...replay.subjects].flatMap(([subject, { entity }]) =>
    entity ? [[subject.slice(LOG.length), entity.head] as const] : [],
  );
  const seal = {
    format: 'wakeline-seal',
    version: 1,
    time: new Date().toISOString(),
    position: replay.position,
    entities: Object.fromEntries(heads),
  };
  await writeWhole(path, `${JSON.stringify(seal, null, 1)}\n`);
}

/** Checks that each entity's chain passes through the hash that was sealed, and so still has all that came before. */
export class SealCheck {
  private readonly unreached: Map<string, z.infer<typeof Head>>;
  readonly position: number;

  private constructor(
    seal: z.infer<typeof Seal>,
    private readonly report: Report,
  ) {
    this.position = seal.position;
    this.unreached = new Map(Object.entries(seal.entities).map(([name, head]) => [LOG + name, head]));
  }

  static async read(path: string, report: Report): Promise<SealCheck> {
    return new SealCheck(await readJson(path, 'a seal', Seal), report);
  }

  see({ kind, id, head }: Link): void {
    const subject = logSubject(kind, id);
    const sealed = this.unreached.get(subject);
    if (sealed?.revision !== head.revision) return;
    this.unreached.delete(subject);
    if (sealed.hash === head.hash && sealed.position === head.position) return;
    this.report.fault(
      'seal',
      `${kind} ${id} was rewritten: revision ${head.revision} is not the event that was sealed at position ${sealed.position}`,
      sealed.position,
    );
  }

  finish(replay: Replay): void {
    for (const [subject, position] of replay.tombstones.positions) {
      if (position > this.position)
        this.report.erased.push(`${nameOf(subject)}, by the tombstone at position ${position}`);
    }
    for (const [subject, sealed] of this.unreached) {
      if (replay.tombstones.follow(subject, sealed.position)) continue;
      const own = replay.subjects.get(subject);
      const has = own?.entity ? `ends at revision ${own.entity.head.revision}` : 'is missing';
      this.report.fault(
        'seal',
        `${nameOf(subject)} was cut: it ${has}, but revision ${sealed.revision} was sealed at position ${sealed.position}`,
        sealed.position,
      );
    }
  }
}

function nameOf(subject: string): string {
  return subject.slice(LOG.length).replace('.', ' ');
}
