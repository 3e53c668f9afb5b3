import { eventType, findKind, isError, type CloudEvent, type HistoryItem } from '@wakeline/domain';
import type { BaseClient } from '../client/base.js';
import { subjectOf } from './events.js';

const MAX_CAUSES = 100;

/** The event that decided an entity's state, and then its causes and the approvals on the way, the newest first. */
export async function why(
  client: BaseClient,
  kindName: string,
  id: string,
  at?: number | string,
): Promise<HistoryItem[]> {
  const { name: kind, decisive, approvals = [] } = findKind(kindName);
  const lastOf = async (name: string): Promise<HistoryItem[]> =>
    (await client.events({ kind, id, at, type: eventType(kind, name), newestFirst: true, limit: 1 })).items;
  const [last] = (await Promise.all(decisive.map(lastOf))).flat().sort(newestFirst);
  if (!last) return [];
  const chain = await causesOf(client, last);
  const meanwhile = {
    kind,
    id,
    after: chain.at(-1)?.position,
    at: last.position,
    newestFirst: true,
    limit: MAX_CAUSES,
  };
  const pages = await Promise.all(
    approvals.map((name) => client.events({ ...meanwhile, type: eventType(kind, name) })),
  );
  const all = [...chain, ...pages.flatMap(({ items }) => items)];
  return [...new Map(all.map((item) => [item.position, item])).values()].sort(newestFirst);
}

function newestFirst(one: HistoryItem, other: HistoryItem): number {
  return other.position - one.position;
}

/** An event, and then each event that the one before it followed from. */
export async function causesOf(client: BaseClient, item: HistoryItem): Promise<HistoryItem[]> {
  const chain = [item];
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
function placesOf(event: CloudEvent): { kind?: string; id?: string }[] {
  const { data } = event;
  const { from, serves } = data as { from?: { conversation?: string }; serves?: { kind: string; id: string } };
  const talk = from?.conversation ?? (data.conversation as string | undefined);
  const others = [serves ?? [], talk ? { kind: 'conversation', id: talk } : []].flat();
  return [{}, subjectOf(event), ...others];
}

function unlessHidden(error: unknown): { items: HistoryItem[] } {
  if (isError(error, 'not_found') || isError(error, 'forbidden')) return { items: [] };
  throw error;
}
