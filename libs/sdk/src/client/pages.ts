import { LIMITS, type Page } from '@wakeline/domain';
import type { CallOptions } from './api.js';
import type { ClientCalls } from './client-calls.js';

/**
 * Reads a list to its end, and yields the items of each page. `kind` and `verb` name any query that answers with
 * `{ items, next }`, and `input` is that query's input.
 *
 * @example
 * for await (const agents of pages<AgentSummary>(client, 'agent', 'list', { state: 'failed' })) console.table(agents);
 */
export async function* pages<Item>(
  client: ClientCalls,
  kind: string,
  verb: string,
  input: object,
  options?: CallOptions,
): AsyncGenerator<Item[]> {
  let pageInput: object = { limit: LIMITS.pageItems, ...input };
  for (;;) {
    const page = (await client.query(kind, verb, pageInput, options)) as Page<Item>;
    yield page.items;

    if (page.next === null) return;
    pageInput = { ...pageInput, cursor: page.next };
  }
}

/**
 * Reads a list to its end, and returns all of its items as one page. For a list that may be long, use {@link pages}.
 *
 * @example
 * const { items } = await readAll<AgentSummary>(client, 'agent', 'list', { label: 'team=search' });
 */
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

/**
 * Returns the position of the audit trail's last event, or 0 if there is none. Read the position before a list, and
 * then follow events from that position, so that you miss no change to the list.
 *
 * @example
 * const after = await latestPosition(client);
 * const { items } = await client.agents.list();
 * for await (const { event } of client.follow({ kind: 'agent', after })) update(items, event);
 */
export async function latestPosition(client: ClientCalls, options?: CallOptions): Promise<number> {
  const { items } = await client.events({ newestFirst: true, limit: 1 }, options);
  return items[0]?.position ?? 0;
}
