import { formatCount, formatUsd } from '@wakeline/domain';
import { readActivity, type ActivityOptions } from '@wakeline/sdk';
import { createClient } from '../api/create-client.js';
import { formatValue } from '../api/format-value.js';
import { printRecordsWithText } from '../api/tables.js';
import type { CommonFlags } from '../flags.js';
import { printJson, printNote } from '../output.js';

/** `wakeline agent activity`: prints an agent's timeline, and what its calls have cost over the same time. */
export async function printActivity(id: string, range: ActivityOptions, flags: CommonFlags): Promise<void> {
  const client = createClient(flags);
  const entries = (await readActivity(client, id, range)).reverse();
  // An agent that calls with a token need not be registered, so only an agent with no activity may be unknown.
  if (entries.length === 0) await client.agents.get(id);
  if (flags.json) return printJson({ items: entries, next: null });
  if (entries.length === 0) return printNote('no activity found');

  const rows = entries.map(({ kind, id: entityId, what, ...entry }) => ({
    ...entry,
    what: formatValue('what', kind === 'call' ? `${what} [${entityId}]` : what),
  }));
  printRecordsWithText(['time', 'by', 'costUsd', 'what'], rows);

  const { items } = await client.spend({ agent: id, since: range.since, until: range.until });
  for (const { costUsd, calls } of items) {
    console.log(`\n${formatUsd(costUsd)} for ${formatCount(calls, 'model call')}`);
  }
}
