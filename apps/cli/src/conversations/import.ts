import { conversation, counted, Id, validate } from '@wakeline/domain';
import { importAll, type Client, type ImportReport } from '@wakeline/sdk';
import { settleViews } from '../api/calls.js';
import { connect } from '../api/connect.js';
import type { Shared } from '../flags.js';
import { note, printJson } from '../output.js';
import { progress } from '../progress.js';
import { openFile } from './import-file.js';

export interface ImportFlags extends Shared {
  pool?: string;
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

export async function importFile(client: Client, path: string, pool?: string): Promise<ImportReport> {
  const file = await openFile(path);
  try {
    return await importAll(client, file.source, { pool, onProgress: progress('importing', 'byte') });
  } finally {
    file.close();
  }
}
