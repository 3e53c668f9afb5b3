import { eventType, findKind, type HistoryItem } from '@wakeline/domain';
import type { BaseClient } from '../client/base-client.js';

const MAX_CAUSES = 100;

/**
 * Explains why an entity is in its state, as `wakeline why` does. It returns the event that decided the state, the
 * events that led to that event, and any approvals or rejections in between, with the newest first. The list is empty
 * if the entity has no such event.
 *
 * `at` is a position in the log or a time in ISO 8601, to explain the state at that point.
 *
 * @example
 * for (const { event } of await why(client, 'agent', 'web')) console.log(subjectOf(event).id, narrate(event));
 */
export async function why(
  client: BaseClient,
  kindName: string,
  id: string,
  at?: number | string,
): Promise<HistoryItem[]> {
  // Each kind declares which of its events decide its state, and which record a person's approval or rejection.
  const { name: kind, decisiveEvents: decisiveNames, approvalEvents: approvalNames = [] } = findKind(kindName);
  const readEventsNamed = async (names: readonly string[], filter: object): Promise<HistoryItem[]> => {
    const pages = await Promise.all(
      names.map((name) => client.events({ kind, id, type: eventType(kind, name), newestFirst: true, ...filter })),
    );
    return pages.flatMap(({ items }) => items);
  };

  const lastOfEachName = await readEventsNamed(decisiveNames, { at, limit: 1 });
  const [decidingEvent] = lastOfEachName.sort(byNewestFirst);
  if (!decidingEvent) return [];

  const causes = await causesOf(client, decidingEvent);
  const approvalEvents = await readEventsNamed(approvalNames, {
    after: causes.at(-1)?.position,
    at: decidingEvent.position,
    limit: MAX_CAUSES,
  });

  // An approval may also be one of the causes, and must be listed once.
  const byPosition = new Map([...causes, ...approvalEvents].map((item) => [item.position, item]));
  return [...byPosition.values()].sort(byNewestFirst);
}

/**
 * Returns an event, then the event that caused it, then the cause of that event, and so on, for up to 100 causes. An
 * event names its cause in `causationid`.
 *
 * @example
 * const { items } = await client.events({ eventId });
 * const chain = await causesOf(client, items[0]);
 */
export async function causesOf(client: BaseClient, item: HistoryItem): Promise<HistoryItem[]> {
  const chain = [item];
  let effect = item;
  while (effect.event.causationid && chain.length <= MAX_CAUSES) {
    // A caller can name any id as a cause. Only an earlier event can really be a cause, which also rules out a loop.
    const { items } = await client.events({ eventId: effect.event.causationid, at: effect.position - 1, limit: 1 });
    const [cause] = items;
    if (!cause) break;

    chain.push(cause);
    effect = cause;
  }
  return chain;
}

function byNewestFirst(a: HistoryItem, b: HistoryItem): number {
  return b.position - a.position;
}
