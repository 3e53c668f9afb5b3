import { conversation, Id, isError, messageOf, validate, WakelineError } from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';
import { Semaphore } from 'async-mutex';
import { settleViews } from '../../api/calls.js';
import { connect } from '../../api/connect.js';
import type { Shared } from '../../flags.js';
import { counted, note, printJson } from '../../output.js';
import { progress } from '../../progress.js';
import { labelOf, readRecord } from './record.js';
import { findRecords } from './records.js';
import { Source } from './source.js';
import { store } from './store.js';

const SLOTS = 8;
/** A record with longer messages takes more slots, which bounds the memory of all that are under way. */
const SLOT_BYTES = 512 * 1024;

export interface ImportFlags extends Shared {
  pool?: string;
}

export interface Report {
  total: number;
  imported: number;
  failed: { id: string; error: string }[];
}

export async function runImport(path: string, flags: ImportFlags): Promise<void> {
  const client = connect(flags);
  const report = await importFile(client, path, validate(Id.optional(), flags.pool, 'pool'));
  const { total, imported, failed } = report;
  if (imported > 0) await settleViews(client, conversation);
  if (failed.length > 0) process.exitCode = 1;
  if (flags.json) return printJson(report);
  for (const { id, error } of failed) note(error.startsWith(`${id}:`) ? error : `${id}, ${error}`);
  console.log(
    `Imported ${imported} of ${counted(total, 'record')}${failed.length > 0 ? `; ${failed.length} failed` : ''}`,
  );
}

export async function importFile(client: Client, path: string, pool?: string): Promise<Report> {
  const source = await Source.open(path);
  try {
    return await importAll(client, source, pool);
  } finally {
    source.close();
  }
}

async function importAll(client: Client, source: Source, pool: string | undefined): Promise<Report> {
  const slots = new Semaphore(SLOTS);
  const lastOf = new Map<string, Promise<void>>();
  const failures: (Report['failed'][number] & { start: number })[] = [];
  const tell = progress('importing', 'byte');
  let [total, imported] = [0, 0];
  let outage: WakelineError | undefined;

  for (const found of findRecords(source)) {
    if (outage) break;
    total++;
    tell(found.start, source.size);
    const place = `line ${source.lineAt(found.start)}`;
    const fail = (error: unknown): void => {
      // Every other record would fail the same way, each after its own retries.
      if (error instanceof WakelineError && (error.transient || isError(error, 'unauthenticated'))) outage ??= error;
      failures.push({
        start: found.start,
        id: labelOf(source, found) ?? place,
        error: `${place}: ${messageOf(error)}`,
      });
    };
    try {
      const record = readRecord(source, found);
      const [, release] = await slots.acquire(Math.min(SLOTS, Math.ceil(record.largestBytes / SLOT_BYTES)));
      // Of two records with one id, the first in the file must win on every run.
      const job: Promise<void> = (lastOf.get(record.id) ?? Promise.resolve())
        .then(() => (outage ? Promise.reject(outage) : store(client, record, pool)))
        .then(() => void imported++, fail)
        .finally(() => {
          if (lastOf.get(record.id) === job) lastOf.delete(record.id);
          release();
        });
      lastOf.set(record.id, job);
    } catch (error) {
      fail(error);
    }
  }
  await Promise.all(lastOf.values());
  if (outage) {
    const detail = `${outage.message}. The import stopped after ${counted(imported, 'record')}; run it again to resume`;
    throw new WakelineError(outage.code, detail, { reason: outage.reason });
  }
  return {
    total,
    imported,
    failed: failures.sort((a, b) => a.start - b.start).map(({ id, error }) => ({ id, error })),
  };
}
