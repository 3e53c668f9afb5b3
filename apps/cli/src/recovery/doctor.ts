import { SYSTEM_ID, VIEWS, WakelineError, type Finding, type Page } from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';
import { createClient } from '../api/create-client.js';
import { printTable } from '../api/tables.js';
import type { CommonFlags } from '../flags.js';
import { printJson, printNote, sanitizeLine } from '../output.js';

const RETRY_MS = 3000;

/** `wakeline doctor`: prints the results of the server's checks of the installation, and fails if any is a problem. */
export async function runDoctor(flags: CommonFlags & { remove?: number }): Promise<void> {
  const client = createClient({ ...flags, retryMs: RETRY_MS });
  if (flags.remove !== undefined) await removeForeignMessage(client, flags.remove);

  const findings = (await client.query('finding', 'list')) as Page<Finding>;
  if (flags.json) printJson(findings);
  else printFindings(findings.items);

  const problemCount = findings.items.filter(({ status }) => status === 'problem').length;
  if (problemCount > 0) throw new WakelineError('conflict', `Problems found: ${problemCount}`);
}

/** Removes an entry of the log that Wakeline did not write. */
async function removeForeignMessage(client: Client, position: number): Promise<void> {
  await client.systems.remove(SYSTEM_ID, { position });
  printNote(`removed the message at position ${position}, and recorded that`);
  // These queries wait until each view has applied the removal, so that the findings are up to date.
  await Promise.allSettled(VIEWS.map(({ kind = 'event' }) => client.query(kind, 'list', { limit: 1 })));
}

function printFindings(findings: Finding[]): void {
  const rows: string[][] = [];
  for (const { status, check, detail, remedy } of findings) {
    rows.push([status, check, sanitizeLine(detail)]);
    if (remedy) rows.push(['', '', `→ ${remedy}`]);
  }
  printTable(['status', 'check', 'detail'], rows);
}
