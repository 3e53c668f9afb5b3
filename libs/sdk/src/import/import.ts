import { counted, isError, messageOf, WakelineError } from '@wakeline/domain';
import { Semaphore } from 'async-mutex';
import type { ClientCalls } from '../client/calls.js';
import { labelOf, readRecord } from './record.js';
import { findRecords } from './records.js';
import type { Source } from './source.js';
import { store } from './store.js';

export { Source } from './source.js';

const SLOTS = 8;
/** A record with longer messages takes more slots, which bounds the memory of all that are under way. */
const SLOT_BYTES = 512 * 1024;

/** A file with so many unreadable records in a row is of another kind, and may have millions more. */
const MAX_UNREADABLE_IN_A_ROW = 10_000;

export interface ImportOptions {
  /** The workers that answer the conversations, should they go on. */
  pool?: string | undefined;
  onProgress?: ((bytes: number, of: number) => void) | undefined;
}

export interface ImportReport {
  total: number;
  imported: number;
  failed: { id: string; error: string }[];
}

export async function importAll(
  client: ClientCalls,
  source: Source,
  { pool, onProgress }: ImportOptions,
): Promise<ImportReport> {
  const slots = new Semaphore(SLOTS);
  const lastOf = new Map<string, Promise<void>>();
  const failures: (ImportReport['failed'][number] & { start: number })[] = [];
  let [total, imported] = [0, 0];
  let outage: WakelineError | undefined;
  let unreadableInARow = 0;

  for (const found of findRecords(source)) {
    if (outage) break;
    total++;
    onProgress?.(found.start, source.size);
    const place = `line ${source.lineAt(found.start)}`;
    if (unreadableInARow === MAX_UNREADABLE_IN_A_ROW) {
      const why = `${MAX_UNREADABLE_IN_A_ROW.toLocaleString('en')} records in a row can't be read`;
      failures.push({ start: found.start, id: place, error: `${place}: The rest is left out, because ${why}` });
      break;
    }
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
      unreadableInARow = 0;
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
      unreadableInARow++;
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
