import { serveBoards } from '@wakeline/boards';
import { Conversations, ToolSettings, type UnsavedReply } from '@wakeline/conversations';
import { Models, PoolSettings } from '@wakeline/models';
import { Client } from '@wakeline/sdk';
import { limitsOf, type WorkerContext } from '@wakeline/worker';
import { Runs } from '@wakeline/workflows';
import { destination, pino } from 'pino';
import type { WorkerOptions } from './options.js';

export interface WorkerStatus {
  /** Why it can't take turns, or nothing if it can. */
  unready: string | undefined;
  /** The conversations that have an agent here. */
  agents: string[];
  turns: number;
  runs: number;
}

/** Answers conversations, runs runs and bundles boards, from when it is made until it is stopped. It changes nothing but by commands. */
export class Worker {
  private readonly context: WorkerContext;
  private readonly settings: PoolSettings;
  private readonly conversations: Conversations;
  private readonly runs: Runs;
  private readonly stopping = new AbortController();
  private readonly background: Promise<unknown>;
  private stopped: Promise<void> | undefined;

  constructor(options: WorkerOptions = {}) {
    const { env = process.env, secretsDir, model, embeddingModel } = options;
    const logger = options.logger ?? pino(destination({ fd: 2, sync: true }));
    const limits = limitsOf(options);
    const tools = new ToolSettings(options, logger);
    const models = new Models({ env, secretsDir, model, embeddingModel, fallback: limits.fallback });
    this.context = { client: new Client({ retryMs: Infinity, ...options }), limits, logger };
    this.runs = new Runs(this.context, models, options);
    this.settings = new PoolSettings(this.context, models);
    this.conversations = new Conversations(this.context, this.settings, tools);

    const { signal } = this.stopping;
    this.background = Promise.all([
      // This comes first, so that nothing has started if it refuses its options.
      serveBoards(this.context, options, signal),
      this.settings.keepFresh(signal, (fingerprint) => this.conversations.pool.renew(fingerprint)),
    ]);
    this.runs.loop.start();
    this.conversations.start();
  }

  status(): WorkerStatus {
    return {
      unready: this.settings.problem,
      agents: [...this.conversations.pool.agents.keys()],
      turns: this.conversations.loop.active,
      runs: this.runs.loop.active,
    };
  }

  /** Replies that could not be saved. One leaves this list when it is saved, or when its conversation is deleted. */
  unsaved(): UnsavedReply[] {
    return this.conversations.unsaved();
  }

  /** Lets turns and steps finish within the grace, gives the rest back, and disposes of every agent. */
  stop(): Promise<void> {
    this.stopped ??= this.shutDown();
    return this.stopped;
  }

  private async shutDown(): Promise<void> {
    const { client, limits } = this.context;
    await Promise.all([this.conversations.stop(limits.graceMs), this.runs.stop(limits.graceMs)]);
    this.stopping.abort();
    await this.background;
    await client.close();
  }
}
