// Queries are answered from views, which lag behind the log. A client's queries wait for that client's own writes, but
// the next run of the CLI is a new client. So after a write, the CLI sends queries only for the sake of that wait.
import type { Kind } from '@wakeline/domain';
import type { CallOptions, Client } from '@wakeline/sdk';

/** Waits until the entity's view and the audit trail have this client's writes. Errors are ignored. */
export async function waitForEntityInViews(client: Client, kind: Kind, id: string): Promise<void> {
  const noRetry = { retryMs: 0 };
  await Promise.allSettled([
    client.query(kind.name, 'get', { id }, noRetry),
    client.query(kind.name, 'events', { id, limit: 1 }, noRetry),
  ]);
}

/**
 * Like `waitForEntityInViews`, for when there is no entity to query. A deleted entity is no use for that, because it is
 * `not_found` at once, whether or not the views have the delete.
 */
export async function waitForKindInViews(client: Client, kind: Kind, options: CallOptions = {}): Promise<void> {
  await Promise.allSettled([
    client.query(kind.name, 'list', { limit: 1 }, options),
    client.events({ kind: kind.name, newestFirst: true, limit: 1 }, options),
  ]);
}
