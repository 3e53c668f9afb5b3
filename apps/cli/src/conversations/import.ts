import { conversation, counted, Id, validate } from '@wakeline/domain';
import { importAll, type Client, type ImportReport } from '@wakeline/sdk';
import { createClient } from '../api/create-client.js';
import { waitForKindInViews } from '../api/wait-for-views.js';
import type { CommonFlags } from '../flags.js';
import { printJson, printNote } from '../output.js';
import { createProgressReporter } from '../progress.js';
import { openImportSource } from './import-source.js';

export interface ImportFlags extends CommonFlags {
  pool?: string;
}

/** `wakeline import`: stores each record of a file as a conversation, and names the records that failed. */
export async function runImport(path: string, flags: ImportFlags): Promise<void> {
  const client = createClient(flags);
  const pool = validate(Id.optional(), flags.pool, 'pool');
  const report = await importFile(client, path, pool);

  const { total, imported, failed } = report;
  if (imported > 0) await waitForKindInViews(client, conversation);
  if (failed.length > 0) process.exitCode = 1;
  if (flags.json) return printJson(report);

  for (const { id, error } of failed) printNote(error.startsWith(`${id}:`) ? error : `${id}, ${error}`);
  const failures = failed.length > 0 ? `; ${failed.length} failed` : '';
  console.log(`Imported ${imported} of ${counted(total, 'record')}${failures}`);
}

export async function importFile(client: Client, path: string, pool?: string): Promise<ImportReport> {
  const file = await openImportSource(path);
  try {
    return await importAll(client, file.source, { pool, onProgress: createProgressReporter('importing', 'byte') });
  } finally {
    file.close();
  }
}
