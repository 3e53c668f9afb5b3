import { counted, isError, messageOf, WakelineError } from '@wakeline/domain';
import { Semaphore } from 'async-mutex';
import type { ClientCalls } from '../client/client-calls.js';
import { findRecords, type RecordLocation } from './find-records.js';
import type { Source } from './import-source.js';
import { peekRecordId, readRecord, type ImportedRecord } from './read-record.js';
import { storeRecord } from './store-record.js';

export { Source } from './import-source.js';

/** Up to this many records are stored at once, each in at least one slot. */
const SLOT_COUNT = 8;
/**
 * A record takes one slot for each such amount of memory that it needs, which bounds the memory of the whole import.
 */
const BYTES_PER_SLOT = 512 * 1024;

/** A file with this many unreadable records in a row is some other kind of file, and may have millions more. */
const MAX_UNREADABLE_IN_A_ROW = 10_000;

/** The options of `client.import()`. */
export interface ImportOptions {
  /**
   * The pool of workers that answers if someone continues an imported conversation. The import itself calls no model.
   */
  pool?: string | undefined;
  /** Called before each record, with the number of bytes before that record and the size of the file. */
  onProgress?: ((bytes: number, totalBytes: number) => void) | undefined;
}

/** The result of an import. A record is one conversation in the file. */
export interface ImportReport {
  /** How many records were found. */
  total: number;
  /** How many of those records Wakeline now has, including any that an earlier import brought in. */
  imported: number;
  /**
   * The records that were skipped, in the file's order. `id` is the record's id, or its line if no id could be read.
   */
  failed: { id: string; error: string }[];
}

/**
 * Imports every conversation in a file, for `wakeline import` and `client.import()`. A record that fails is reported
 * and skipped. An outage or a refused token stops the import with an error, and running the import again resumes it.
 */
export function importAll(client: ClientCalls, source: Source, options: ImportOptions): Promise<ImportReport> {
  return new FileImport(client, source, options).run();
}

/** Reads the records of one file in order, and stores several at once. */
class FileImport {
  private readonly slots = new Semaphore(SLOT_COUNT);
  /** By conversation id, the last store that is under way or waiting. */
  private readonly pendingStores = new Map<string, Promise<void>>();
  /** Stores end in any order, so each failure has its record's offset to be sorted by. */
  private readonly failures: { offset: number; id: string; error: string }[] = [];
  private totalCount = 0;
  private importedCount = 0;
  private unreadableInARow = 0;
  /** An error that every other record would meet too, each after its own retries. */
  private fatalError: WakelineError | undefined;

  constructor(
    private readonly client: ClientCalls,
    private readonly source: Source,
    private readonly options: ImportOptions,
  ) {}

  async run(): Promise<ImportReport> {
    const { source } = this;
    const { onProgress } = this.options;

    for (const location of findRecords(source)) {
      if (this.fatalError) break;
      this.totalCount++;
      onProgress?.(location.start, source.size);

      const line = `line ${source.lineAt(location.start)}`;
      if (this.unreadableInARow === MAX_UNREADABLE_IN_A_ROW) {
        const reason = `${MAX_UNREADABLE_IN_A_ROW.toLocaleString('en')} records in a row can't be read`;
        const error = `${line}: The rest is left out, because ${reason}`;
        this.failures.push({ offset: location.start, id: line, error });
        break;
      }
      await this.beginRecord(location, line);
    }

    await Promise.all(this.pendingStores.values());
    return this.buildReport();
  }

  /** Reads a record, waits for free slots, and begins to store the record. It does not wait for the store to end. */
  private async beginRecord(location: RecordLocation, line: string): Promise<void> {
    const onError = (error: unknown): void => this.addFailure(location, line, error);
    try {
      const record = readRecord(this.source, location);
      this.unreadableInARow = 0;

      const slotsNeeded = Math.min(SLOT_COUNT, Math.ceil(record.peakBytes / BYTES_PER_SLOT));
      const [, releaseSlots] = await this.slots.acquire(slotsNeeded);

      // Records with the same id are stored one after the other, so that the first in the file wins on every run.
      const earlierStore = this.pendingStores.get(record.id) ?? Promise.resolve();
      const store: Promise<void> = earlierStore
        .then(() => this.store(record))
        .catch(onError)
        .finally(() => {
          if (this.pendingStores.get(record.id) === store) this.pendingStores.delete(record.id);
          releaseSlots();
        });
      this.pendingStores.set(record.id, store);
    } catch (error) {
      this.unreadableInARow++;
      onError(error);
    }
  }

  private async store(record: ImportedRecord): Promise<void> {
    if (this.fatalError) throw this.fatalError;
    await storeRecord(this.client, record, this.options.pool);
    this.importedCount++;
  }

  private addFailure(location: RecordLocation, line: string, error: unknown): void {
    const isFatal = error instanceof WakelineError && (error.transient || isError(error, 'unauthenticated'));
    if (isFatal) this.fatalError ??= error;

    const id = peekRecordId(this.source, location) ?? line;
    this.failures.push({ offset: location.start, id, error: `${line}: ${messageOf(error)}` });
  }

  /** Throws if a fatal error has stopped the import. */
  private buildReport(): ImportReport {
    if (this.fatalError) {
      const { code, message, reason } = this.fatalError;
      const progress = counted(this.importedCount, 'record');
      const detail = `${message}. The import stopped after ${progress}; run it again to resume`;
      throw new WakelineError(code, detail, { reason });
    }

    const failed = this.failures.toSorted((a, b) => a.offset - b.offset).map(({ id, error }) => ({ id, error }));
    return { total: this.totalCount, imported: this.importedCount, failed };
  }
}
