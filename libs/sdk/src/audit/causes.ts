import { eventType, findKind, type HistoryItem } from '@wakeline/domain';
import type { BaseClient } from '../client/base.js';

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
    const { items } = await client.events({ eventId: event.causationid, at: position - 1, limit: 1 });
    chain.push(...items);
  }
  return chain;
}
