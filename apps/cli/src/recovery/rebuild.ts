import { setTimeout as sleep } from 'node:timers/promises';
import { counted, VIEWS, WakelineError, type ViewStatus } from '@wakeline/domain';
import { connect } from '../api/connect.js';
import type { Shared } from '../flags.js';
import { note, printJson } from '../output.js';
import { progress } from '../progress.js';

/** The view's service does the work. This only asks for it and watches, so ending it stops nothing. */
export async function rebuild(name: string | undefined, options: Shared): Promise<void> {
  const client = connect(options);
  const items: ViewStatus[] = [];
  for (const id of name ? [name] : VIEWS.map((view) => view.name)) {
    const ask = (verb: string): Promise<ViewStatus> => client.query('view', verb, { id }) as Promise<ViewStatus>;
    const report = progress(`rebuilding ${id}`);
    let status = await ask('rebuild');
    if (!options.json) note(`rebuilding ${id}; queries are answered meanwhile`);
    for (; status.rebuild; status = await ask('get')) {
      report(status.rebuild.position, status.rebuild.of);
      await sleep(100);
    }
    if (status.stall) throw new WakelineError('unavailable', `The ${id} view is rebuilt, but stalled: ${status.stall}`);
    if (!options.json)
      console.log(
        `Rebuilt ${id}${status.quarantinedCount > 0 ? `; ${counted(status.quarantinedCount, 'entity is', 'entities are')} quarantined` : ''}`,
      );
    items.push(status);
  }
  if (options.json) printJson({ items });
}
