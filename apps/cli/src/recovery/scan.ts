import { blobFaultOf, blobsOf, describeLoss, GapLedger, systemEventDataOf, type Entry, type Link } from '@wakeline/log';
import { Replay } from './replay.js';
import type { SealCheck } from './seal.js';
import { VerifyReport } from './verify-report.js';
import type { ViewCheck } from './view-check.js';

interface BadBlob {
  /** The subject and the position of the event that refers to the blob. */
  subject: string;
  position: number;
  detail: string;
}

/**
 * The one pass that `wakeline verify` makes over a log or a backup. It checks each entity's hash chain, each blob's
 * digest, and that no events are lost. It also feeds the optional checks against a seal and against the views.
 */
export class Scan {
  readonly replay = new Replay();
  readonly report = new VerifyReport();
  readonly gaps = new GapLedger();
  sealCheck: SealCheck | undefined;
  viewCheck: ViewCheck | undefined;
  blobCount = 0;
  /** These are reported only at the end, because a later tombstone may show that a blob was rightly erased. */
  private readonly badBlobs: BadBlob[] = [];

  /** Checks the next batch of entries. */
  async checkEntries(entries: Entry[], readBlob: (name: string) => Promise<Uint8Array | undefined>): Promise<void> {
    const links: Link[] = [];
    for (const entry of entries) {
      const { subject, position } = entry;
      this.gaps.addEntry(entry);
      const link = this.replay.apply(entry);
      this.viewCheck?.expectAuditRow(position, link);
      if (!link) continue;

      links.push(link);
      this.sealCheck?.checkEvent(link);
      this.listIfRemovalSinceSeal(entry);
      for (const blob of blobsOf(entry)) {
        this.blobCount++;
        const fault = blobFaultOf(blob, await readBlob(blob.name));
        if (!fault) continue;
        this.badBlobs.push({ subject, position, detail: `${fault}; the event at position ${position} names it` });
      }
    }

    await this.viewCheck?.expectEntityRows(links);
    await this.viewCheck?.compareAuditBlockIfFull();
  }

  /** Reports the faults that can be known only once all entries have been read. */
  finish(): void {
    const { replay, report } = this;
    const { loss } = this.gaps;
    if (loss) {
      // `among` lists ranges of positions, each as its first and its last position.
      const firstGapPosition = loss.among[0]?.[0];
      report.addLoss(describeLoss(loss), firstGapPosition);
    }
    for (const { fault } of replay.subjects.values()) {
      if (fault) report.addFault({ where: 'log', detail: fault.detail, position: fault.position });
    }
    for (const { subject, position, detail } of this.badBlobs) {
      if (!replay.tombstones.isDeletedAfter(subject, position)) report.addFault({ where: 'blob', detail, position });
    }
    this.viewCheck?.finish();
    this.sealCheck?.finish(replay);
  }

  /** An auditor is told of each foreign message that an admin has removed from the log since the seal. */
  private listIfRemovalSinceSeal(entry: Entry): void {
    if (!this.sealCheck || entry.position <= this.sealCheck.position) return;
    const removal = systemEventDataOf(entry, 'removed');
    if (!removal) return;
    const removedPosition = Number(removal.position);
    this.report.erased.push(
      `the foreign message at position ${removedPosition}, removed at position ${entry.position}`,
    );
  }
}
