import type { allEvents, HistoryItem, Page } from '@wakeline/domain';
import type { z } from 'zod';
import type { CallOptions, KindApis } from './api.js';

/**
 * The methods of a client that paging, imports and a run's files need. Any `Client` fits. Those modules take this
 * interface because `BaseClient` imports some of them, so naming `BaseClient` there would make an import cycle.
 */
export interface ClientCalls extends KindApis {
  query(kind: string, verb: string, input?: object, options?: CallOptions): Promise<unknown>;
  events(filter?: z.input<typeof allEvents.input>, options?: CallOptions): Promise<Page<HistoryItem>>;
}
