import type { Client, Logger } from '@wakeline/sdk';
import type { WorkerLimits } from './limits.js';

/** What the features of one worker share: conversations, runs and boards each get this same context. */
export interface WorkerContext {
  client: Client;
  limits: WorkerLimits;
  logger: Logger;
}
