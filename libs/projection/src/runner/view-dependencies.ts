import type { Log } from '@wakeline/log';
import type { Logger } from 'pino';
import type { Projection } from '../projection.js';
import type { ViewSchema } from '../schema/view-schema.js';
import type { ViewProgress } from './view-progress.js';

/** What a `ViewRunner` shares with its helpers, which update the view, watch its checkpoint and rebuild it. */
export interface ViewDependencies<Tables> {
  projection: Projection<Tables>;
  /** The tables that queries read. */
  live: ViewSchema<Tables>;
  /** The tables that a rebuild fills. They exist only during a rebuild. */
  next: ViewSchema<Tables>;
  progress: ViewProgress;
  log: Log;
  logger: Pick<Logger, 'warn' | 'error'>;
  /** How long one transaction may keep applying a backlog before it commits. */
  maxTransactionMs: number;
}
