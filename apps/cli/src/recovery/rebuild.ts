import { setTimeout as sleep } from 'node:timers/promises';
import { counted, VIEWS, WakelineError, type ViewStatus } from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';
import { createClient } from '../api/create-client.js';
import type { CommonFlags } from '../flags.js';
import { printJson, printNote } from '../output.js';
import { createProgressReporter } from '../progress.js';

const POLL_INTERVAL_MS = 100;

/**
 * `wakeline rebuild`: has one view's tables, or each view's in turn, filled again from the log. The view's service does
 * the work. This command only requests the rebuild and watches it, so ending the command does not stop it.
 */
export async function rebuildViews(viewName: string | undefined, flags: CommonFlags): Promise<void> {
  const client = createClient(flags);
  const viewNames = viewName ? [viewName] : VIEWS.map(({ name }) => name);

  const statuses: ViewStatus[] = [];
  for (const name of viewNames) statuses.push(await rebuildView(client, name, flags));
  if (flags.json) printJson({ items: statuses });
}

async function rebuildView(client: Client, id: string, { json }: CommonFlags): Promise<ViewStatus> {
  const reportProgress = createProgressReporter(`rebuilding ${id}`);
  let status = (await client.query('view', 'rebuild', { id })) as ViewStatus;
  if (!json) printNote(`rebuilding ${id}; queries are answered meanwhile`);

  while (status.rebuild) {
    reportProgress(status.rebuild.position, status.rebuild.of);
    await sleep(POLL_INTERVAL_MS);
    status = (await client.query('view', 'get', { id })) as ViewStatus;
  }
  if (status.stall) throw new WakelineError('unavailable', `The ${id} view is rebuilt, but stalled: ${status.stall}`);

  if (!json) {
    const quarantined = `${counted(status.quarantinedCount, 'entity is', 'entities are')} quarantined`;
    console.log(status.quarantinedCount > 0 ? `Rebuilt ${id}; ${quarantined}` : `Rebuilt ${id}`);
  }
  return status;
}
