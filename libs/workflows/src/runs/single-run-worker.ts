import { ownPool, type CloudEvent } from '@wakeline/domain';
import { Models } from '@wakeline/models';
import type { Client, Logger } from '@wakeline/sdk';
import { limitsOf, type LimitOptions } from '@wakeline/worker';
import { RunWorkSource, type RunOptions } from './run-work-source.js';

/**
 * The worker inside `wakeline run FILE`. It starts at once, and executes one run in a pool that only that run has. So
 * the file's programs run where the command was typed. An operator's token is enough for this worker.
 */
export class OwnWorker {
  private readonly runs: RunWorkSource;

  /** `onAgentOnHold` is called with the reason when the run must wait because its agent is paused or stopped. */
  constructor(
    runId: string,
    client: Client,
    options: RunOptions & LimitOptions & { logger: Logger },
    onAgentOnHold: (reason: string) => void,
  ) {
    const { env = process.env, secretsDir, logger } = options;
    const context = { client, logger, limits: limitsOf({ ...options, pool: ownPool(runId) }) };
    this.runs = new RunWorkSource(context, new Models({ env, secretsDir }), options, { id: runId, onAgentOnHold });
    this.runs.loop.start();
  }

  /** Pass each of the run's events here, so that the worker reacts at once to an approval or a cancellation. */
  handleEvent(event: CloudEvent): void {
    this.runs.loop.handleEvent(event);
  }

  /** Interrupts any step that is running, and gives the run back unfinished. */
  stop(): Promise<void> {
    return this.runs.stop(0);
  }
}
