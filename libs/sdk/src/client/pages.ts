import { LIMITS, type Page } from '@wakeline/domain';
import type { CallOptions } from './api.js';
import type { ClientCalls } from './calls.js';

/** The items of each page of a list, to its end. */
export async function* pages<Item>(
  client: ClientCalls,
  kind: string,
  verb: string,
  input: object,
  options?: CallOptions,
): AsyncGenerator<Item[]> {
  for (let more = {}; ;) {
    const page = (await client.query(
      kind,
      verb,
      { limit: LIMITS.pageItems, ...input, ...more },
      options,
    )) as Page<Item>;
    yield page.items;
    if (page.next === null) return;
    more = { cursor: page.next };
  }
}

export async function readAll<Item>(
  client: ClientCalls,
  kind: string,
  verb: string,
  input: object,
  options?: CallOptions,
): Promise<Page<Item>> {
  const items: Item[] = [];
  for await (const page of pages<Item>(client, kind, verb, input, options)) items.push(...page);
  return { items, next: null };
}

/** The position of the audit trail's last event, or 0. */
export async function latestPosition(client: ClientCalls, options?: CallOptions): Promise<number> {
  return (await client.events({ newestFirst: true, limit: 1 }, options)).items[0]?.position ?? 0;
}
