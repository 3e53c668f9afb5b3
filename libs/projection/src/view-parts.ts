import type { Log } from '@wakeline/log';
import type { Logger } from 'pino';
import type { Progress } from './progress.js';
import type { Projection } from './projection.js';
import type { Store } from './store.js';

/** What the jobs of one running view share. */
export interface ViewParts<Tables> {
  projection: Projection<Tables>;
  /** The tables that queries read. */
  live: Store<Tables>;
  /** The tables that a rebuild fills. */
  next: Store<Tables>;
  progress: Progress;
  log: Log;
  logger: Pick<Logger, 'warn' | 'error'>;
  /** How long one transaction may go on applying a backlog. */
  transactionMs: number;
}

export function isNewer(version: string, than: string): boolean {
  return version.localeCompare(than, 'en', { numeric: true }) > 0;
}
