import type { allEvents, HistoryItem, Page } from '@wakeline/domain';
import type { z } from 'zod';
import type { CallOptions, KindApis } from './api.js';

/** The calls of a client that paging, imports and a run's files are built on. The client offers those features in turn. */
export interface ClientCalls extends KindApis {
  query(kind: string, verb: string, input?: object, options?: CallOptions): Promise<unknown>;
  events(filter?: z.input<typeof allEvents.input>, options?: CallOptions): Promise<Page<HistoryItem>>;
}
