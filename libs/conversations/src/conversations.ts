import {
  agentIdOf,
  blobRefsIn,
  conversation,
  idOf,
  isError,
  jsonBytes,
  messageOf,
  messagesOf,
  readChange,
  replyOf,
  StoredMessage,
} from '@wakeline/domain';
import type { CloudEvent, ConversationChange, HistoryItem, Message } from '@wakeline/domain';
import type { PoolSettings } from '@wakeline/models';
import type { CallOptions } from '@wakeline/sdk';
import { pollAll, repeat, sha256, warnOf, WorkLoop } from '@wakeline/worker';
import type { Candidate, Claim, Lease, WorkerContext, WorkSource } from '@wakeline/worker';
import { LRUCache } from 'lru-cache';
import { AgentPool } from './agents/pool.js';
import type { ToolSettings } from './tools/settings.js';
import { WorkspaceCleaner } from './tools/workspace-cleaner.js';
import { Saver, type UnsavedReply } from './turns/saver.js';
import { Turn, type TurnParts } from './turns/turn.js';

const SWEEP_MS = 250;
const RECHECK_MS = 15_000;
/** Messages are kept only for a claim that follows at once. After a restore, older ones could be of lost history. */
const RECENT_MESSAGES_TTL_MS = 2000;
const MAX_RECENT_MESSAGES = 8;
/** Chunks are this far apart, and further when so many turns run that the worker would write over 500 a second. */
const MIN_CHUNK_GAP_MS = 25;
const CHUNK_GAP_MS_PER_TURN = 2;

/** The events after which a turn may be waiting. */
const QUEUEING_EVENTS = ['sent', 'retried', 'requeued', 'called', 'decided'];

/** The source of work for conversations' turns. It keeps an agent for each conversation that it has lately answered. */
export class Conversations implements WorkSource {
  readonly kind = conversation.name;
  readonly workName = 'turn';
  readonly concurrency: number;
  readonly loop: WorkLoop;
  readonly pool: AgentPool;
  private readonly saver: Saver;
  private readonly parts: TurnParts;
  /** By conversation: the messages of its latest live events, which save a turn a read of the history. */
  private readonly recentMessages = new LRUCache<string, Message[]>({
    maxSize: 16 * 1024 * 1024,
    sizeCalculation: jsonBytes,
    ttl: RECENT_MESSAGES_TTL_MS,
    ttlAutopurge: true,
  });
  private readonly stopping = new AbortController();
  private housekeeping: Promise<unknown> | undefined;

  constructor(
    private readonly context: WorkerContext,
    settings: PoolSettings,
    private readonly tools: ToolSettings,
  ) {
    this.concurrency = context.limits.maxAgents;
    this.loop = new WorkLoop(this, context.logger);
    this.pool = new AgentPool(context, tools);
    this.saver = new Saver(context);
    this.parts = {
      ...context,
      settings,
      pool: this.pool,
      saver: this.saver,
      recentMessages: (id) => this.recentMessages.get(id) ?? [],
      gapMs: () => Math.max(MIN_CHUNK_GAP_MS, CHUNK_GAP_MS_PER_TURN * this.loop.active),
    };
  }

  start(): void {
    const { client, logger } = this.context;
    const { signal } = this.stopping;
    const cleaner = new WorkspaceCleaner(client, this.tools);
    const every = (ms: number, operation: string, work: () => unknown): Promise<void> =>
      repeat(ms, signal, work, warnOf(logger, operation));
    this.loop.start();
    this.housekeeping = Promise.all([
      every(SWEEP_MS, 'dispose of idle agents', () => this.pool.sweep()),
      every(RECHECK_MS, 'look for deleted conversations', () => this.forgetDeleted()),
      every(RECHECK_MS, "remove deleted conversations' workspaces", () => cleaner.clean(signal)),
    ]);
  }

  /** Lets turns finish within the grace, gives the rest back, and disposes of every agent. */
  async stop(graceMs: number): Promise<void> {
    await this.loop.stop(graceMs);
    this.stopping.abort();
    await Promise.all([this.housekeeping, this.pool.disposeOfAll('its worker stopped')]);
  }

  unsaved(): UnsavedReply[] {
    return structuredClone([...this.saver.unsaved.values()]);
  }

  async *find(signal: AbortSignal): AsyncGenerator<Candidate> {
    const { client, limits } = this.context;
    const filter = { pool: limits.pool, state: 'waiting', includeArchived: true, oldestFirst: true } as const;
    const waiting = pollAll(signal, (page, options) => client.conversations.list({ ...filter, ...page }, options));
    for await (const { id, owner } of waiting) {
      // The claim would be refused for as long as the pause lasts.
      if (!this.pool.agents.get(id)?.paused) yield { id, owner };
    }
  }

  async claim(id: string, options: CallOptions): Promise<Claim> {
    const { client, limits } = this.context;
    const { worker, pool, ttlMs } = limits;
    const input = { worker, pool, ttlMs, agent: agentIdOf(id, sha256) };
    const { grant, entity } = await client.conversations.claim(id, input, options);
    const { owner, openTurns } = entity;
    if (!grant) return { owner, hasMore: openTurns.length > 0 };
    const run = (lease: Lease): Promise<void> => new Turn(this.parts, entity, grant, lease).run();
    return { job: { lease: { id: grant.lease, ttlMs: grant.ttlMs }, run }, owner, hasMore: openTurns.length > 1 };
  }

  heartbeat(id: string, lease: string, options: CallOptions): Promise<unknown> {
    return this.context.client.conversations.heartbeat(id, { lease }, options);
  }

  release(id: string, lease: string, options: CallOptions): Promise<unknown> {
    return this.context.client.conversations.release(id, { lease }, options);
  }

  events(signal: AbortSignal): AsyncIterable<HistoryItem> {
    return this.context.client.live(conversation.name, { signal });
  }

  onEvent(event: CloudEvent, lease: Lease | undefined): boolean {
    const read = readChange(conversation.name, event);
    if (typeof read === 'string') return false;
    const change = read as ConversationChange;
    const id = idOf(event);
    if (change.name === 'deleted') {
      this.forget(id);
      return false;
    }

    // A lease has the id of the event that granted it. Anything that the lease's holder did not do may have ended it.
    if (lease && event.id !== lease.id && replyOf(change)?.lease !== lease.id) lease.check();
    if (change.name === 'equipped') {
      const agent = this.pool.agents.get(id);
      agent?.equip({ ...change.data, revision: event.revision });
      agent?.noteActivity();
    }
    this.rememberMessages(id, change, event);

    const freesConversation = change.name === 'ended' && !change.data.lease;
    return freesConversation || QUEUEING_EVENTS.includes(change.name);
  }

  private rememberMessages(id: string, change: ConversationChange, event: CloudEvent): void {
    if (change.name === 'created' || change.name === 'imported') return;
    const stored = messagesOf(change, event);
    if (stored.length === 0 || stored.some((message) => blobRefsIn(StoredMessage, message).length > 0)) return;
    const messages = stored as Message[];
    this.pool.agents.get(id)?.history.add(messages);
    const earlier = this.recentMessages.get(id) ?? [];
    this.recentMessages.set(id, [...earlier, ...messages].slice(-MAX_RECENT_MESSAGES));
  }

  /** Drops all that this worker has of a deleted conversation. */
  private forget(id: string): void {
    this.loop.leaseOf(id)?.end();
    this.recentMessages.delete(id);
    this.saver.forget(id);
    this.pool
      .dispose(id, 'its conversation was deleted')
      .then(() => this.tools.workspaceOf(id)?.remove())
      .catch((error: unknown) =>
        this.context.logger.warn({ conversation: id, error: messageOf(error) }, 'failed to remove a workspace'),
      );
  }

  /** Finds the deletions whose live events were missed. */
  private async forgetDeleted(): Promise<void> {
    const options = { signal: this.stopping.signal, retryMs: 0 };
    const known = new Set([...this.pool.agents.keys(), ...this.unsaved().map((reply) => reply.conversation)]);
    for (const id of known) {
      await this.context.client.conversations.get(id, {}, options).catch((error: unknown) => {
        if (isError(error, 'not_found')) this.forget(id);
        // One conversation that can't be read must not keep the others from being checked.
        else if (!isError(error, 'quarantined')) throw error;
      });
    }
  }
}
