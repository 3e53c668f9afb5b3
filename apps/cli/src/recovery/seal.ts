// A seal is a file with the hash of each entity's last event. Every event includes the hash of its entity's previous
// event, so an auditor who keeps a seal can prove later that the log has only grown.
// docs/internals/formats.md has the format.
import { LOG_SUBJECT_PREFIX, Position } from '@wakeline/domain';
import { logSubject, type Link } from '@wakeline/log';
import { z } from 'zod';
import { FormatVersion, readJsonFile, writeFileAtomically } from '../files.js';
import type { Replay } from './replay.js';
import { erasableKindOf, type TombstoneIndex } from './tombstones.js';
import type { VerifyReport } from './verify-report.js';

/** An entity's last event at the time of the seal. */
const SealedHead = z.object({
  position: Position,
  revision: z.int(),
  hash: z
    .string()
    .trim()
    .toLowerCase()
    .regex(/^[\da-f]{64}$/, 'must be 64 hex digits'),
});
type SealedHead = z.infer<typeof SealedHead>;

const Seal = z.object({
  format: z.literal('wakeline-seal'),
  version: FormatVersion,
  position: Position,
  /** By `<kind>.<id>`. */
  entities: z.record(z.string(), SealedHead),
});
type Seal = z.infer<typeof Seal>;

export async function writeSeal(path: string, replay: Replay): Promise<void> {
  const entities: Seal['entities'] = {};
  for (const [subject, { entity }] of replay.subjects) {
    if (entity) entities[subject.slice(LOG_SUBJECT_PREFIX.length)] = entity.head;
  }

  const time = new Date().toISOString();
  const seal = { format: 'wakeline-seal', version: 1, time, position: replay.position, entities };
  await writeFileAtomically(path, `${JSON.stringify(seal, null, 1)}\n`);
}

/** Checks that each entity's history still has the event that was sealed, and therefore all the events before it. */
export class SealCheck {
  /** The log's last position at the time of the seal. */
  readonly position: number;
  /** The sealed events that the replay has not come to yet, by subject. */
  private readonly unseenHeads: Map<string, SealedHead>;

  private constructor(
    seal: Seal,
    private readonly report: VerifyReport,
  ) {
    this.position = seal.position;
    this.unseenHeads = new Map(Object.entries(seal.entities).map(([key, head]) => [LOG_SUBJECT_PREFIX + key, head]));
  }

  static async read(path: string, report: VerifyReport): Promise<SealCheck> {
    return new SealCheck(await readJsonFile(path, 'a seal', Seal), report);
  }

  /** Must be called for each valid event. If the event has the sealed revision, it must also have the sealed hash. */
  checkEvent({ kind, id, head }: Link): void {
    const subject = logSubject(kind, id);
    const sealed = this.unseenHeads.get(subject);
    if (sealed?.revision !== head.revision) return;

    this.unseenHeads.delete(subject);
    if (sealed.hash === head.hash && sealed.position === head.position) return;
    const detail = `${kind} ${id} was rewritten: revision ${head.revision} is not the event that was sealed at position ${sealed.position}`;
    this.report.addFault({ where: 'seal', detail, position: sealed.position });
  }

  /**
   * Lists the entities that were deleted since the seal, and reports any other sealed event that is gone as a fault.
   */
  finish({ subjects, tombstones }: Replay): void {
    this.listErasures(tombstones);

    for (const [subject, sealed] of this.unseenHeads) {
      if (tombstones.isDeletedAfter(subject, sealed.position)) continue;
      const entity = subjects.get(subject)?.entity;
      const status = entity ? `ends at revision ${entity.head.revision}` : 'is missing';
      const detail = `${entityNameOf(subject)} was cut: it ${status}, but revision ${sealed.revision} was sealed at position ${sealed.position}`;
      this.report.addFault({ where: 'seal', detail, position: sealed.position });
    }
  }

  /** A rule may have erased millions of entities, so those are only counted. */
  private listErasures({ positions, rulePositions }: TombstoneIndex): void {
    const countsByKind = new Map<string | undefined, number>();
    for (const [subject, position] of positions) {
      if (position <= this.position) continue;
      if (rulePositions.has(position)) {
        const kind = erasableKindOf(subject);
        countsByKind.set(kind, (countsByKind.get(kind) ?? 0) + 1);
      } else {
        this.report.erased.push(`${entityNameOf(subject)}, by the tombstone at position ${position}`);
      }
    }
    for (const [kind, count] of countsByKind) this.report.erased.push(`${count} by the retention rule for ${kind}`);
  }
}

/** Turns `wakeline.log.agent.web` into `agent web`. */
function entityNameOf(subject: string): string {
  return subject.slice(LOG_SUBJECT_PREFIX.length).replace('.', ' ');
}
