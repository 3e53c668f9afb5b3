import { describeGrowth, formatBytes } from '@wakeline/domain';
import { createClient } from '../api/create-client.js';
import { printTable } from '../api/tables.js';
import type { CommonFlags } from '../flags.js';
import { printJson } from '../output.js';

/** `wakeline storage`: prints what uses the disks of NATS and of Postgres. */
export async function printStorage(flags: CommonFlags): Promise<void> {
  const usage = await createClient(flags).storage();
  if (flags.json) return printJson(usage);

  const { stores, freeBytes, kinds, views } = usage;
  const storeRows = Object.entries(stores).map(([store, bytes]) => [store, formatBytes(bytes)]);
  printTable(['store', 'size'], [...storeRows, ['free', freeBytes === null ? 'unknown' : formatBytes(freeBytes)]]);
  console.log(`\n${describeGrowth(usage)}.\n`);

  const kindRows = kinds.map(({ kind, events, bytes }) => [kind, String(events), formatBytes(bytes)]);
  printTable(['kind', 'events', 'size'], kindRows);
  console.log();
  const viewRows = views.map(({ name, bytes }) => [name, formatBytes(bytes)]);
  printTable(['view', 'size'], viewRows);
}
