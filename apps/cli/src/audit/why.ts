import {
  eventType,
  findKind,
  isError,
  readChange,
  type CloudEvent,
  type HistoryItem,
  type Kind,
} from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';
import { connect } from '../api/connect.js';
import { latestPosition } from '../api/pages.js';
import type { Shared } from '../flags.js';
import { printable, printJson } from '../output.js';

const MAX_CAUSES = 100;

/** The event that decided the entity's state, and then each event that the one before it followed from. */
async function chainOf(
  client: Client,
  kind: Kind,
  id: string,
  at: number | string | undefined,
): Promise<HistoryItem[]> {
  const lastOf = async (name: string): Promise<HistoryItem[]> =>
    (await client.events({ kind: kind.name, id, at, type: eventType(kind.name, name), newestFirst: true, limit: 1 }))
      .items;
  const chain = (await Promise.all(kind.decisive.map(lastOf)))
    .flat()
    .sort((a, b) => b.position - a.position)
    .slice(0, 1);
  for (const { position, event } of chain) {
    if (!event.causationid || chain.length > MAX_CAUSES) break;
    // A caller can name any id as a cause. Only an earlier event can be one, which also rules out a loop.
    const sought = { eventId: event.causationid, at: position - 1, limit: 1 };
    for (const place of placesOf(event)) {
      const { items } = await client.events({ ...sought, ...place }).catch(unlessHidden);
      chain.push(...items);
      if (items.length > 0) break;
    }
  }
  return chain;
}

/** An owner sees the events of what it owns only by asking for that entity, so the likely ones are asked too. */
function placesOf({ source, data }: CloudEvent): { kind?: string; id?: string }[] {
  const [, plural = '', id] = source.split('/');
  const { from, serves } = data as { from?: { conversation?: string }; serves?: { kind: string; id: string } };
  const talk = from?.conversation ?? (data.conversation as string | undefined);
  const others = [serves ?? [], talk ? { kind: 'conversation', id: talk } : []].flat();
  return [{}, { kind: findKind(plural, 'plural').name, id }, ...others];
}

function unlessHidden(error: unknown): { items: HistoryItem[] } {
  if (isError(error, 'not_found') || isError(error, 'forbidden')) return { items: [] };
  throw error;
}

function tell({ position, event }: HistoryItem): string[] {
  const [, plural = '', id] = event.source.split('/');
  const kind = findKind(plural, 'plural');
  const change = readChange(kind.name, event);
  const { reason } = event.data;
  return [
    `${kind.name} ${id} ${typeof change === 'string' ? event.type : kind.narrate(change)}`,
    ...(typeof reason === 'string' ? [`reason: ${reason}`] : []),
    `by ${event.authid ?? 'an unknown caller'}, at ${event.time} (position ${position})`,
  ].map(printable);
}

export async function why(kindName: string, id: string, options: Shared & { at?: number | string }): Promise<void> {
  const kind = findKind(kindName);
  const client = connect(options);
  // One moment for the state and for its causes, however busy the entity is.
  const at = options.at ?? (await latestPosition(client));
  const entity = (await client.query(kind.name, 'get', { id, at })) as { state?: string; retired?: boolean };
  const chain = await chainOf(client, kind, id, at);
  if (options.json) return printJson({ entity, chain });
  if (entity.state)
    console.log(
      `${id} ${options.at === undefined ? 'is' : 'was'} ${entity.state}${entity.retired ? ', and retired' : ''}`,
    );
  for (const [index, item] of chain.entries()) {
    const [what, ...details] = tell(item);
    console.log([`  ${index > 0 ? 'following: ' : ''}${what}`, ...details.map((line) => `    ${line}`)].join('\n'));
  }
}
