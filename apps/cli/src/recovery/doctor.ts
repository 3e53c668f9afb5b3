import { SYSTEM_ID, VIEWS, WakelineError, type Finding, type Page } from '@wakeline/domain';
import { connect } from '../api/connect.js';
import { printTable } from '../api/tables.js';
import type { Shared } from '../flags.js';
import { note, printable, printJson } from '../output.js';

export async function doctor(options: Shared & { remove?: number }): Promise<void> {
  const client = connect({ ...options, retryMs: 3000 });
  if (options.remove !== undefined) {
    await client.systems.remove(SYSTEM_ID, { position: options.remove });
    note(`removed the message at position ${options.remove}, and recorded that`);
    // The report should be of views that have seen the removal.
    await Promise.allSettled(VIEWS.map(({ kind = 'event' }) => client.query(kind, 'list', { limit: 1 })));
  }
  const page = (await client.query('finding', 'list')) as Page<Finding>;
  if (options.json) printJson(page);
  else {
    const rows = page.items.flatMap(({ status, check, detail, remedy }) => [
      [status, check, printable(detail)],
      ...(remedy ? [['', '', `→ ${remedy}`]] : []),
    ]);
    printTable(['status', 'check', 'detail'], rows);
  }
  const problems = page.items.filter(({ status }) => status === 'problem').length;
  if (problems > 0) throw new WakelineError('conflict', `Problems found: ${problems}`);
}
