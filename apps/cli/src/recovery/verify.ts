import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { counted, WakelineError } from '@wakeline/domain';
import { JetStreamBlobStore, LOSS_REMEDY, readRestoration } from '@wakeline/log';
import { printJson, sanitizeLine } from '../output.js';
import { createProgressReporter } from '../progress.js';
import { BackupArchive } from './archive.js';
import { checkBackup } from './check-backup.js';
import { openLog, type LogFlags } from './open-log.js';
import { Scan } from './scan.js';
import { SealCheck, writeSeal } from './seal.js';
import type { VerifyReport } from './verify-report.js';

export interface VerifyFlags extends LogFlags {
  seal?: string;
  against?: string;
  backup?: string;
  views: boolean;
}

/**
 * `wakeline verify`: reads the whole log, or a backup, and fails if it finds any damage. It can also check the log
 * against an earlier seal, which is a file of each entity's last hash, and write a new seal.
 */
export async function verify(flags: VerifyFlags): Promise<void> {
  const earlierSealPath = chooseSealToCheck(flags);
  const scan = new Scan();
  const { replay, report } = scan;
  if (earlierSealPath) scan.sealCheck = await SealCheck.read(earlierSealPath, report);

  if (flags.backup) await scanBackup(scan, flags.backup);
  else await scanLog(scan, flags);
  scan.finish();

  const newSealPath = report.faultCount === 0 ? flags.seal : undefined;
  if (newSealPath) await writeSeal(newSealPath, replay);
  if (flags.json) printJson(jsonResultOf(scan));
  else printResult(scan, earlierSealPath, newSealPath);

  if (report.faultCount > 0) {
    const sealNote = flags.seal ? ', so no seal was written' : '';
    throw new WakelineError('conflict', `Faults found: ${report.faultCount}${sealNote}${remedyOf(report, flags)}`);
  }
}

/**
 * A seal may be the only proof that events were cut, so `--seal` replaces one only after checking the log against it.
 */
function chooseSealToCheck({ seal, against }: VerifyFlags): string | undefined {
  const wouldReplaceSeal = seal && statSync(seal, { throwIfNoEntry: false })?.size;
  if (!wouldReplaceSeal) return against;
  if (!against || resolve(against) === resolve(seal)) return seal;
  throw new WakelineError('validation', `${seal} exists, and would be replaced unchecked; give --seal a new file`);
}

async function scanLog(scan: Scan, flags: VerifyFlags): Promise<void> {
  const { replay, report } = scan;
  const log = await openLog(flags);
  const blobs = new JetStreamBlobStore(log);
  const logEnd = await log.end();
  const restoration = await readRestoration(log);
  if (restoration.underWay) {
    throw new WakelineError('conflict', 'A restore of this log has not finished; run it again, and then verify');
  }

  const reportProgress = createProgressReporter('verifying');
  async function scanThrough(position: number): Promise<void> {
    for await (const entries of log.readRange(replay.position, position)) {
      await scan.checkEntries(entries, (name) => blobs.get(name));
      reportProgress(replay.position, position);
    }
  }

  if (flags.views) {
    // The views' code comes with their services, and takes longer to load than a small log takes to check.
    const { ViewCheck } = await import('./view-check.js');
    scan.viewCheck = new ViewCheck(log, replay, report);
  }
  await scanThrough(logEnd);
  await scan.viewCheck?.compareEntities(scanThrough);
  await scan.viewCheck?.compareLastAuditBlock();

  // An entity may have been deleted during the scan. Its tombstone, further on in the log, explains what is missing.
  await replay.tombstones.addFromLog(log, replay.position);
  await scan.gaps.settle(log);
}

async function scanBackup(scan: Scan, dir: string): Promise<void> {
  const archive = await BackupArchive.open(dir);
  const range = await checkBackup(archive);
  if (range.through === 0) throw new WakelineError('conflict', `The backup in ${dir} has no event to restore`);

  const reportProgress = createProgressReporter('verifying');
  for await (const entries of archive.readEntries(range)) {
    await scan.checkEntries(entries, (name) => archive.readBlob(name));
    reportProgress(scan.replay.position, range.through);
  }
}

function jsonResultOf({ replay, report, blobCount }: Scan): object {
  const { faultCount, faults, warnings, erased } = report;
  return {
    ok: faultCount === 0,
    position: replay.position,
    events: replay.entryCount,
    entities: replay.subjects.size,
    blobs: blobCount,
    faultCount,
    faults,
    warnings,
    erased,
  };
}

function printResult(scan: Scan, earlierSealPath: string | undefined, newSealPath: string | undefined): void {
  const { replay, report } = scan;
  const events = counted(replay.entryCount, 'event');
  const entities = counted(replay.subjects.size, 'entity', 'entities');
  const lines = [
    `Read ${events} of ${entities}, and ${counted(scan.blobCount, 'blob')}, up to position ${replay.position}`,
    ...report.faults.map(({ where, detail }) => `FAULT in the ${where}: ${detail}`),
    ...report.warnings.map((warning) => `Warning: ${warning}`),
    ...report.erased.map((erasure) => `Erased since the seal: ${erasure}`),
  ];

  if (report.faultCount === 0) {
    const viewsMatch = scan.viewCheck ? ', and the views match' : '';
    const extendsSeal = earlierSealPath ? `, and it extends ${earlierSealPath}` : '';
    lines.push(`No faults: every chain holds${viewsMatch}${extendsSeal}`);
  }
  if (newSealPath) lines.push(`Sealed in ${newSealPath}`);
  console.log(lines.map(sanitizeLine).join('\n'));
}

/** Returns the advice to append to the error, with its punctuation, or an empty string. */
function remedyOf({ faults, hasLoss }: VerifyReport, { backup }: VerifyFlags): string {
  if (hasLoss && !backup) return `. ${LOSS_REMEDY}`;
  // A view that "can't be compared" did not answer, and a rebuild would not help with that.
  const areOnlyRowsWrong = faults.every(({ where, detail }) => where.endsWith('view') && !detail.startsWith("can't"));
  return areOnlyRowsWrong ? '; `wakeline rebuild` repairs the views' : '';
}
