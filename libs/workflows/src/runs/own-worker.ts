import { ownPool, type CloudEvent } from '@wakeline/domain';
import { Models } from '@wakeline/models';
import { pause, type Client, type Logger } from '@wakeline/sdk';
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
    this.runs = new Runs(context, new Models({ env, secretsDir }), options, onHeld);
    this.runs.start(id);
  }

  hear(event: CloudEvent): void {
    this.runs.hear(event);
  }

  stop(): Promise<void> {
    return this.runs.stop(pause(0));
  }
}
