import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { counted, WakelineError } from '@wakeline/domain';
import {
  blobFault,
  blobsOf,
  describeLoss,
  GapLedger,
  JetStreamBlobStore,
  LOSS_REMEDY,
  readRestoration,
  systemEvent,
  type BlobStore,
  type Entry,
  type Link,
} from '@wakeline/log';
import { printable, printJson } from '../output.js';
import { progress } from '../progress.js';
import { Archive } from './archive.js';
import { openLog, type LogOptions } from './open-log.js';
import { Replay } from './replay.js';
import { Report } from './report.js';
import { SealCheck, writeSeal } from './seal.js';
import type { ViewCheck } from './view-check.js';

export interface VerifyOptions extends LogOptions {
  seal?: string;
  against?: string;
  backup?: string;
  views: boolean;
}

/** One pass over a log or a backup, with every check that is made on the way. */
class Scan {
  readonly replay = new Replay();
  readonly report = new Report();
  readonly gaps = new GapLedger();
  seal: SealCheck | undefined;
  views: ViewCheck | undefined;
  blobs = 0;
  private readonly badBlobs: [subject: string, detail: string, position: number][] = [];

  async take(entries: Entry[], blobs: Pick<BlobStore, 'get'>): Promise<void> {
    const links: Link[] = [];
    for (const entry of entries) {
      const { position } = entry;
      this.gaps.take(entry);
      const link = this.replay.take(entry);
      this.views?.see(position, link);
      if (!link) continue;
      links.push(link);
      this.seal?.see(link);
      const removed = systemEvent(entry, 'removed');
      if (removed && position > (this.seal?.position ?? Infinity)) {
        this.report.erased.push(
          `the foreign message at position ${Number(removed.position)}, removed at position ${position}`,
        );
      }
      for (const ref of blobsOf(entry)) {
        this.blobs++;
        const fault = blobFault(ref, await blobs.get(ref.name));
        if (fault)
          this.badBlobs.push([entry.subject, `${fault}; the event at position ${position} names it`, position]);
      }
    }
    await this.views?.apply(links);
    await this.views?.compareAudit();
  }

  finish(): void {
    const { replay, report } = this;
    if (this.gaps.loss) report.loss(describeLoss(this.gaps.loss), this.gaps.loss.among[0]?.[0]);
    for (const { fault } of replay.subjects.values()) if (fault) report.fault('log', fault.detail, fault.position);
    for (const [subject, detail, position] of this.badBlobs)
      if (!replay.tombstones.follow(subject, position)) report.fault('blob', detail, position);
    this.views?.finish();
    this.seal?.finish(replay);
  }
}

async function scanLog(scan: Scan, options: VerifyOptions): Promise<void> {
  const log = await openLog(options);
  const blobs = new JetStreamBlobStore(log);
  const end = await log.end();
  if ((await readRestoration(log)).underWay)
    throw new WakelineError('conflict', 'A restore of this log has not finished; run it again, and then verify');
  const tell = progress('verifying');
  const readThrough = async (position: number): Promise<void> => {
    for await (const entries of log.readRange(scan.replay.position, position)) {
      await scan.take(entries, blobs);
      tell(scan.replay.position, position);
    }
  };
  if (options.views) {
    // The views' code comes with their services, and takes longer to load than a small log takes to check.
    const { ViewCheck } = await import('./view-check.js');
    scan.views = new ViewCheck(log, scan.replay, scan.report);
  }
  await readThrough(end);
  await scan.views?.compareEntities(readThrough);
  await scan.views?.compareAudit(true);
  await scan.replay.tombstones.readAfter(log, scan.replay.position);
  await scan.gaps.settle(log);
}

async function scanBackup(scan: Scan, dir: string): Promise<void> {
  const archive = await Archive.open(dir);
  const { through, removed } = await archive.check();
  if (through === 0) throw new WakelineError('conflict', `The backup in ${dir} has no event to restore`);
  const tell = progress('verifying');
  for await (const entries of archive.read(through, removed)) {
    await scan.take(entries, archive);
    tell(scan.replay.position, through);
  }
}

/** A seal may be the only proof of a cut, so one is replaced only by the seal of a log that extends it. */
function sealToCheck({ seal, against }: VerifyOptions): string | undefined {
  if (!seal || !statSync(seal, { throwIfNoEntry: false })?.size) return against;
  if (!against || resolve(against) === resolve(seal)) return seal;
  throw new WakelineError('validation', `${seal} exists, and would be replaced unchecked; give --seal a new file`);
}

export async function verify(options: VerifyOptions): Promise<void> {
  const against = sealToCheck(options);
  const scan = new Scan();
  const { replay, report } = scan;
  if (against) scan.seal = await SealCheck.read(against, report);
  await (options.backup ? scanBackup(scan, options.backup) : scanLog(scan, options));
  scan.finish();

  const { faults, faultCount, warnings, erased } = report;
  const totals = {
    position: replay.position,
    events: replay.events,
    entities: replay.subjects.size,
    blobs: scan.blobs,
  };
  const sealed = faultCount === 0 ? options.seal : undefined;
  if (sealed) await writeSeal(sealed, replay);
  if (options.json) printJson({ ok: faultCount === 0, ...totals, faultCount, faults, warnings, erased });
  else {
    const lines = [
      `Read ${counted(totals.events, 'event')} of ${counted(totals.entities, 'entity', 'entities')}, and ${counted(totals.blobs, 'blob')}, up to position ${totals.position}`,
      ...faults.map(({ where, detail }) => `FAULT in the ${where}: ${detail}`),
      ...warnings.map((warning) => `Warning: ${warning}`),
      ...erased.map((what) => `Erased since the seal: ${what}`),
    ];
    if (faultCount === 0)
      lines.push(
        `No faults: every chain holds${scan.views ? ', and the views match' : ''}${scan.seal ? `, and it extends ${against}` : ''}`,
      );
    if (sealed) lines.push(`Sealed in ${sealed}`);
    console.log(lines.map(printable).join('\n'));
  }
  if (faultCount === 0) return;
  const unsealed = options.seal ? ', so no seal was written' : '';
  throw new WakelineError('conflict', `Faults found: ${faultCount}${unsealed}${remedyFor(report, options)}`);
}

function remedyFor({ faults, hasLoss }: Report, { backup }: VerifyOptions): string {
  if (hasLoss && !backup) return `. ${LOSS_REMEDY}`;
  const onlyRows = faults.every(({ where, detail }) => where.endsWith('view') && !detail.startsWith("can't"));
  return onlyRows ? '; `wakeline rebuild` mends the views' : '';
}
