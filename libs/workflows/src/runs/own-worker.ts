import { ownPool, type CloudEvent } from '@wakeline/domain';
import { Models } from '@wakeline/models';
import type { Client, Logger } from '@wakeline/sdk';
import { limitsOf, type LimitOptions } from '@wakeline/worker';
import { Runs, type RunOptions } from './runs.js';

/** A worker for one run, in that run's own pool. An operator's token is enough for it. */
export class OwnWorker {
  private readonly runs: Runs;

  constructor(
    id: string,
    client: Client,
    options: RunOptions & LimitOptions & { logger: Logger },
    onHeld: (why: string) => void,
  ) {
    const { env = process.env, secretsDir, logger } = options;
    const context = { client, logger, limits: limitsOf({ ...options, pool: ownPool(id) }) };
    this.runs = new Runs(context, new Models({ env, secretsDir }), options, { id, onHeld });
    this.runs.loop.start();
  }

  handleEvent(event: CloudEvent): void {
    this.runs.loop.handleEvent(event);
  }

  stop(): Promise<void> {
    return this.runs.stop(0);
  }
}
