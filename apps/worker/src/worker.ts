import { serveBoards } from '@wakeline/boards';
import { Conversations, ToolSettings, type UnsavedReply } from '@wakeline/conversations';
import { Models, PoolSettings } from '@wakeline/models';
import { Client } from '@wakeline/sdk';
import { limitsOf, type WorkerContext } from '@wakeline/worker';
import { RunWorkSource } from '@wakeline/workflows';
import { destination, pino } from 'pino';
import type { WorkerOptions } from './options.js';

/** What a worker is doing, as `worker.status()` returns it. */
export interface WorkerStatus {
  /** Why the worker is not ready, as when it can't read its pool's settings. It is undefined if the worker is ready. */
  unready: string | undefined;
  /** The ids of the conversations whose agents this worker holds. */
  agents: string[];
  /** How many turns of conversations the worker is answering now. */
  turns: number;
  /** How many runs the worker is executing now. */
  runs: number;
}

/**
 * A worker in your own process. It answers the conversations and executes the runs of its pool, and bundles the boards
 * that it is given. It works from when it is created until you call {@link Worker.stop}.
 *
 * A worker is a client like any other: it needs a token with the role `worker`, and changes things only by commands.
 * Any number of workers can share a pool, and if one dies, another takes its work over.
 *
 * @example
 * const worker = new Worker({
 *   pool: 'billing',
 *   skills: { charge: (invoice, { idempotencyKey }) => payments.charge(invoice, { idempotencyKey }) },
 * });
 * process.once('SIGTERM', () => worker.stop());
 */
export class Worker {
  private readonly context: WorkerContext;
  private readonly poolSettings: PoolSettings;
  private readonly conversations: Conversations;
  private readonly runs: RunWorkSource;
  private readonly stopBackgroundTasks = new AbortController();
  /** Bundling boards, and refreshing the pool's settings. */
  private readonly backgroundTasks: Promise<unknown>;
  private stopped: Promise<void> | undefined;

  /** Creates the worker and starts it. It throws a `validation` error if an option is not valid. */
  constructor(options: WorkerOptions = {}) {
    const { env = process.env, secretsDir, model, embeddingModel } = options;
    const logger = options.logger ?? pino(destination({ fd: 2, sync: true }));
    const limits = limitsOf(options);
    const tools = new ToolSettings(options, logger);
    const models = new Models({ env, secretsDir, model, embeddingModel, fallback: limits.fallback });

    this.context = { client: new Client({ retryMs: Infinity, ...options }), limits, logger };
    this.runs = new RunWorkSource(this.context, models, options);
    this.poolSettings = new PoolSettings(this.context, models);
    this.conversations = new Conversations(this.context, this.poolSettings, tools);

    const { signal } = this.stopBackgroundTasks;
    this.backgroundTasks = Promise.all([
      // `serveBoards` comes first, so that nothing has started if it throws for a bad option.
      serveBoards(this.context, options, signal),
      this.poolSettings.keepFresh(signal, (fingerprint) => this.conversations.pool.renew(fingerprint)),
    ]);
    this.runs.loop.start();
    this.conversations.start();
  }

  /** Returns whether the worker is ready, and how much work it has. It makes no request to Wakeline. */
  status(): WorkerStatus {
    return {
      unready: this.poolSettings.problem,
      agents: [...this.conversations.pool.agents.keys()],
      turns: this.conversations.loop.active,
      runs: this.runs.loop.active,
    };
  }

  /**
   * Returns the model's replies that the worker could not save, as during an outage, so that you can rescue their text.
   * The worker keeps the last 100 in memory. A reply leaves this list when it is saved, or when its conversation is
   * deleted.
   */
  unsaved(): UnsavedReply[] {
    return this.conversations.unsaved();
  }

  /**
   * Stops the worker. Turns and steps that are under way get `graceMs` to finish, and unfinished work is given back for
   * another worker. Then the worker stops its agents and closes its connection. It is safe to call this more than once.
   */
  stop(): Promise<void> {
    this.stopped ??= this.shutDown();
    return this.stopped;
  }

  private async shutDown(): Promise<void> {
    const { client, limits } = this.context;
    await Promise.all([this.conversations.stop(limits.graceMs), this.runs.stop(limits.graceMs)]);

    this.stopBackgroundTasks.abort();
    await this.backgroundTasks;
    await client.close();
  }
}
