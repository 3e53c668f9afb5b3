import { serveBoards } from '@wakeline/boards';
import {
  AgentPool,
  Saver,
  ToolSettings,
  Turn,
  WorkspaceCleaner,
  type TurnParts,
  type UnsavedReply,
} from '@wakeline/conversations';
import {
  blobRefsIn,
  conversation,
  idOf,
  isError,
  jsonBytes,
  messageOf,
  messagesOf,
  readChange,
  replyOf,
  settings,
  StoredMessage,
} from '@wakeline/domain';
import type { CloudEvent, ConversationChange, Message } from '@wakeline/domain';
import { Models, PoolSettings } from '@wakeline/models';
import { Client, pause } from '@wakeline/sdk';
import { Dispatcher, limitsOf, pollAll, repeat, warnOf, type WorkerContext } from '@wakeline/worker';
import { Runs } from '@wakeline/workflows';
import { LRUCache } from 'lru-cache';
import { destination, pino } from 'pino';
import type { WorkerOptions } from './options.js';

const POLL_MS = 1000;
const RECHECK_MS = 15_000;
/** Messages are kept only for a claim that follows at once. After a restore, older ones could be of lost history. */
const HEARD_MS = 2000;
const HEARD_MESSAGES = 8;
/** Chunks are this far apart, and further when so many turns run that the worker would write over 500 a second. */
const GAP_MS = 25;
const GAP_MS_A_TURN = 2;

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
  private readonly pool: AgentPool;
  private readonly tools: ToolSettings;
  private readonly settings: PoolSettings;
  private readonly saver: Saver;
  private readonly dispatcher: Dispatcher<Turn>;
  private readonly runs: Runs;
  private readonly heard = new LRUCache<string, Message[]>({
    maxSize: 16 * 1024 * 1024,
    sizeCalculation: jsonBytes,
    ttl: HEARD_MS,
    ttlAutopurge: true,
  });
  private readonly stopping = new AbortController();
  private readonly loops: Promise<unknown>;
  private stopped: Promise<void> | undefined;

  constructor(options: WorkerOptions = {}) {
    const {
      env = process.env,
      secretsDir,
      model,
      embeddingModel,
      logger = pino(destination({ fd: 2, sync: true })),
    } = options;
    const limits = limitsOf(options);
    this.tools = new ToolSettings(options, logger);
    const models = new Models({ env, secretsDir, model, embeddingModel, fallback: limits.fallback });
    const context = (this.context = { client: new Client({ retryMs: Infinity, ...options }), limits, logger });
    this.runs = new Runs(context, models, options);
    this.pool = new AgentPool(context, this.tools);
    this.settings = new PoolSettings(context, models);
    this.saver = new Saver(context);
    const parts: TurnParts = {
      ...context,
      ...{ pool: this.pool, settings: this.settings, saver: this.saver },
      heard: (id) => this.heard.get(id) ?? [],
      gapMs: () => Math.max(GAP_MS, GAP_MS_A_TURN * this.dispatcher.running.size),
    };
    const claim = (id: string): ReturnType<typeof Turn.claim> => Turn.claim(parts, id);
    this.dispatcher = new Dispatcher({ names: ['conversation', 'turn'], most: limits.maxAgents, logger, claim });
    const { signal } = this.stopping;
    const bundling = serveBoards(context, options, signal);
    this.runs.start();
    const cleaner = new WorkspaceCleaner(context.client, this.tools);
    const loop = (everyMs: number, operation: string, work: () => unknown): Promise<void> =>
      repeat(everyMs, signal, work, warnOf(logger, operation));
    this.loops = Promise.all([
      bundling,
      this.settings.keepFresh(signal, (fingerprint) => this.pool.renew(fingerprint)),
      loop(POLL_MS, 'listen for turns', () => this.listen(conversation.name, (event) => this.hear(event))),
      loop(POLL_MS, 'listen for settings', () => this.listen(settings.name, () => this.settings.changed.ring())),
      loop(POLL_MS, 'poll for turns', () => this.poll()),
      loop(POLL_MS / 4, 'dispose of idle agents', () => this.pool.sweep()),
      loop(RECHECK_MS, 'look for deleted conversations', () => this.recheck()),
      loop(RECHECK_MS, "remove deleted conversations' workspaces", () => cleaner.clean(signal)),
    ]);
  }

  status(): WorkerStatus {
    return {
      unready: this.settings.trouble,
      agents: [...this.pool.agents.keys()],
      turns: this.dispatcher.running.size,
      runs: this.runs.dispatcher.running.size,
    };
  }

  /** Replies that could not be saved. One leaves this list when it is saved, or when its conversation is deleted. */
  unsaved(): UnsavedReply[] {
    return structuredClone([...this.saver.unsaved.values()]);
  }

  /** Lets turns and steps finish within the grace, gives the rest back, and disposes of every agent. */
  stop(): Promise<void> {
    return (this.stopped ??= (async (): Promise<void> => {
      const { client, limits } = this.context;
      const grace = pause(limits.graceMs, this.stopping.signal);
      await Promise.all([this.dispatcher.stop(grace), this.runs.stop(grace)]);
      this.stopping.abort();
      await Promise.all([this.loops, this.pool.disposeOfAll('its worker stopped')]);
      await client.close();
    })());
  }

  private async listen(kind: string, hear: (event: CloudEvent) => void): Promise<void> {
    for await (const { event } of this.context.client.live(kind, { signal: this.stopping.signal })) hear(event);
  }

  private hear(event: CloudEvent): void {
    const read = readChange(conversation.name, event);
    if (typeof read === 'string') return;
    const change = read as ConversationChange;
    const id = idOf(event);
    if (change.name === 'deleted') return this.forget(id);
    const lease = this.dispatcher.running.get(id)?.job?.lease;
    const own = lease && replyOf(change)?.lease === lease.grant.lease;
    if (!own && event.id !== lease?.grant.lease) lease?.check();
    if (change.name === 'equipped') {
      this.pool.agents.get(id)?.equip({ ...change.data, revision: event.revision });
      this.pool.agents.get(id)?.noteActivity();
    }
    const messages = change.name === 'created' || change.name === 'imported' ? [] : messagesOf(change, event);
    if (messages.length > 0 && messages.every((message) => blobRefsIn(StoredMessage, message).length === 0)) {
      this.pool.agents.get(id)?.history.add(messages as Message[]);
      this.heard.set(id, [...(this.heard.get(id) ?? []), ...(messages as Message[])].slice(-HEARD_MESSAGES));
    }
    const frees = change.name === 'ended' && !change.data.lease;
    if (frees || ['sent', 'retried', 'requeued', 'called', 'decided'].includes(change.name))
      this.dispatcher.hear(event);
  }

  private forget(id: string): void {
    this.dispatcher.running.get(id)?.job?.lease.end();
    this.heard.delete(id);
    this.saver.forget(id);
    this.pool
      .dispose(id, 'its conversation was deleted')
      .then(() => this.tools.workspaceOf(id)?.remove())
      .catch((error: unknown) =>
        this.context.logger.warn({ conversation: id, error: messageOf(error) }, 'failed to remove a workspace'),
      );
  }

  /** Live events only make it quicker. This finds all that waits, whatever was missed. */
  private async poll(): Promise<void> {
    const { client, limits } = this.context;
    const filter = { pool: limits.pool, state: 'waiting', includeArchived: true, oldestFirst: true } as const;
    const waiting = pollAll(this.stopping.signal, (page, options) =>
      client.conversations.list({ ...filter, ...page }, options),
    );
    for await (const { id, owner } of waiting) {
      // The claim would be refused for as long as the pause lasts.
      if (!this.pool.agents.get(id)?.paused) this.dispatcher.consider(id, owner);
    }
  }

  /** For a delete whose live event was missed. */
  private async recheck(): Promise<void> {
    const options = { signal: this.stopping.signal, retryMs: 0 };
    for (const id of new Set([...this.pool.agents.keys(), ...this.unsaved().map((reply) => reply.conversation)]))
      await this.context.client.conversations.get(id, {}, options).catch((error: unknown) => {
        if (isError(error, 'not_found')) this.forget(id);
        // One conversation that can't be read must not keep the others from being checked.
        else if (!isError(error, 'quarantined')) throw error;
      });
  }
}
