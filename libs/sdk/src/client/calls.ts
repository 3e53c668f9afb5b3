import type { allEvents, conversation, HistoryItem, memory, Page, run } from '@wakeline/domain';
import type { z } from 'zod';
import type { CallOptions, KindApi } from './api.js';

/** The calls of a client that paging, imports and a run's files are built on. The client offers those features in turn. */
export interface ClientCalls {
  readonly conversations: KindApi<typeof conversation>;
  readonly runs: KindApi<typeof run>;
  readonly memories: KindApi<typeof memory>;
  query(kind: string, verb: string, input?: object, options?: CallOptions): Promise<unknown>;
  events(filter?: z.input<typeof allEvents.input>, options?: CallOptions): Promise<Page<HistoryItem>>;
}
