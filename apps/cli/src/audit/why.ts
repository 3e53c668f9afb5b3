import { findKind, run, type HistoryItem, type RunSummary } from '@wakeline/domain';
import { latestPosition, narrate, subjectOf, why as chainOf, type Client } from '@wakeline/sdk';
import { connect } from '../api/connect.js';
import type { Shared } from '../flags.js';
import { note, printable, printJson } from '../output.js';
import { resumeHint } from '../runs/unfinished.js';

function tell({ position, event }: HistoryItem): string[] {
  const { kind, id } = subjectOf(event);
  const { reason } = event.data;
  return [
    `${kind} ${id} ${narrate(event)}`,
    ...(typeof reason === 'string' ? [`reason: ${reason}`] : []),
    `by ${event.authid ?? 'an unknown caller'}, at ${event.time} (position ${position})`,
  ].map(printable);
}

/** The whole trail leaves out the events of what an owner owns, so the entity's own last event may be later. */
async function presentOf(client: Client, kind: string, id: string): Promise<number> {
  const { items } = await client.events({ kind, id, newestFirst: true, limit: 1 });
  return Math.max(items[0]?.position ?? 0, await latestPosition(client));
}

export async function why(kindName: string, id: string, options: Shared & { at?: number | string }): Promise<void> {
  const kind = findKind(kindName);
  const client = connect(options);
  // One moment for the state and for its causes, however busy the entity is.
  const at = options.at ?? (await presentOf(client, kind.name, id));
  const entity = (await client.query(kind.name, 'get', { id, at })) as { state?: string; retired?: boolean };
  const chain = await chainOf(client, kind.name, id, at);
  if (options.json) return printJson({ entity, chain });
  if (entity.state)
    console.log(
      `${id} ${options.at === undefined ? 'is' : 'was'} ${entity.state}${entity.retired ? ', and retired' : ''}`,
    );
  for (const [index, item] of chain.entries()) {
    const [what, ...details] = tell(item);
    console.log([`  ${index > 0 ? 'following: ' : ''}${what}`, ...details.map((line) => `    ${line}`)].join('\n'));
  }
  if (kind !== run || options.at !== undefined) return;
  const hint = await resumeHint(client, entity as RunSummary);
  if (hint) note(hint);
}
