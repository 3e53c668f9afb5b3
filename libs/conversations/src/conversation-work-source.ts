import {
  conversationAgentIdOf,
  blobRefsIn,
  conversation,
  entityIdOf,
  isError,
  jsonBytes,
  messageOf,
  messagesAddedBy,
  readChange,
  modelReplyOf,
  StoredMessage,
} from '@wakeline/domain';
import type { CloudEvent, ConversationChange, HistoryItem, Message } from '@wakeline/domain';
import { Meter, type PoolSettings } from '@wakeline/models';
import type { CallOptions } from '@wakeline/sdk';
import { pollAllPages, repeatUntilAborted, sha256, createFailureReporter, WorkLoop } from '@wakeline/worker';
import type { WorkCandidate, ClaimResult, Lease, WorkerContext, WorkSource } from '@wakeline/worker';
import { LRUCache } from 'lru-cache';
import { AgentPool } from './agents/agent-pool.js';
import type { ToolSettings } from './tools/tool-settings.js';
import { WorkspaceCleaner } from './tools/workspace-cleaner.js';
import { ReplySaver, type UnsavedReply } from './turns/reply-saver.js';
import { Turn, type TurnDependencies } from './turns/turn.js';

const IDLE_CHECK_INTERVAL_MS = 250;
const DELETION_CHECK_INTERVAL_MS = 15_000;

/**
 * Messages are kept only for a claim that follows at once. After a restore, older messages could be of lost history.
 */
const RECENT_MESSAGES_TTL_MS = 2000;
const MAX_RECENT_MESSAGES_PER_CONVERSATION = 8;
const MAX_RECENT_MESSAGES_BYTES = 16 * 1024 * 1024;

/**
 * A draft's chunks are written at least this far apart. The interval grows with the number of running turns, so that
 * the worker writes no more than 500 chunks a second.
 */
const MIN_CHUNK_INTERVAL_MS = 25;
const CHUNK_INTERVAL_PER_TURN_MS = 2;

/**
 * The events after which a turn may be waiting for a worker. `called` means that the model has asked for tools, and
 * `decided` that a person has approved or rejected tool calls.
 */
const QUEUEING_EVENTS = ['sent', 'retried', 'requeued', 'called', 'decided'];

/**
 * Connects conversations to a worker's `WorkLoop`: it finds the turns that are waiting, claims them, and runs each as a
 * `Turn`. It keeps an agent for each conversation that it has recently answered, and drops all that the worker has of a
 * conversation that is deleted.
 */
export class ConversationWorkSource implements WorkSource {
  readonly kind = conversation.name;
  readonly workName = 'turn';
  readonly concurrency: number;
  readonly loop: WorkLoop;
  readonly pool: AgentPool;
  private readonly saver: ReplySaver;
  private readonly turnDependencies: TurnDependencies;
  /** The messages of each conversation's latest live events, which can save a turn a query for the history. */
  private readonly recentMessages = new LRUCache<string, Message[]>({
    maxSize: MAX_RECENT_MESSAGES_BYTES,
    sizeCalculation: jsonBytes,
    ttl: RECENT_MESSAGES_TTL_MS,
    ttlAutopurge: true,
  });
  private readonly stopping = new AbortController();
  private housekeeping: Promise<unknown> | undefined;

  constructor(
    private readonly context: WorkerContext,
    settings: PoolSettings,
    private readonly toolSettings: ToolSettings,
  ) {
    this.concurrency = context.limits.maxAgents;
    this.loop = new WorkLoop(this, context.logger);
    this.pool = new AgentPool(context, toolSettings);
    this.saver = new ReplySaver(context);
    this.turnDependencies = {
      ...context,
      settings,
      pool: this.pool,
      saver: this.saver,
      meter: new Meter(context.client, context.logger),
      recentMessagesOf: (id) => this.recentMessages.get(id) ?? [],
      getChunkIntervalMs: () => Math.max(MIN_CHUNK_INTERVAL_MS, CHUNK_INTERVAL_PER_TURN_MS * this.loop.activeCount),
    };
  }

  start(): void {
    const { client, logger } = this.context;
    const { signal } = this.stopping;
    const cleaner = new WorkspaceCleaner(client, this.toolSettings);
    const runEvery = (intervalMs: number, operation: string, work: () => unknown): Promise<void> =>
      repeatUntilAborted(intervalMs, signal, work, createFailureReporter(logger, operation));

    this.loop.start();
    this.housekeeping = Promise.all([
      runEvery(IDLE_CHECK_INTERVAL_MS, 'dispose of idle agents', () => this.pool.disposeOfIdle()),
      runEvery(DELETION_CHECK_INTERVAL_MS, 'look for deleted conversations', () => this.findMissedDeletions()),
      runEvery(DELETION_CHECK_INTERVAL_MS, "remove deleted conversations' workspaces", () => cleaner.clean(signal)),
    ]);
  }

  /** Lets turns finish within the grace period, releases the other turns, and disposes of every agent. */
  async stop(graceMs: number): Promise<void> {
    await this.loop.stop(graceMs);
    this.stopping.abort();
    await Promise.all([
      this.housekeeping,
      this.pool.disposeOfAll('its worker stopped'),
      this.turnDependencies.meter.stop(),
    ]);
  }

  /** A copy of the replies that this worker has not been able to store in the log. */
  listUnsavedReplies(): UnsavedReply[] {
    return structuredClone([...this.saver.unsavedByLease.values()]);
  }

  async *find(signal: AbortSignal): AsyncGenerator<WorkCandidate> {
    const { client, limits } = this.context;
    const filter = { pool: limits.pool, state: 'waiting', includeArchived: true, oldestFirst: true } as const;
    const waiting = pollAllPages(signal, (page, options) => client.conversations.list({ ...filter, ...page }, options));

    for await (const { id, owner } of waiting) {
      // A claim would be refused for as long as the conversation's agent is paused.
      if (!this.pool.agents.get(id)?.isPaused) yield { id, owner };
    }
  }

  async claim(id: string, options: CallOptions): Promise<ClaimResult> {
    const { client, limits } = this.context;
    const { worker, pool, ttlMs } = limits;
    const input = { worker, pool, ttlMs, agent: conversationAgentIdOf(id, sha256) };
    const { grant, entity } = await client.conversations.claim(id, input, options);

    const { owner, openTurns } = entity;
    if (!grant) return { owner, hasMore: openTurns.length > 0 };

    const run = (lease: Lease): Promise<void> => new Turn(this.turnDependencies, entity, grant, lease).run();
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

  /**
   * Applies a live event to this worker's caches, and returns whether the conversation may now have a turn waiting.
   * `lease` is given if this worker is answering that conversation.
   */
  onEvent(event: CloudEvent, lease: Lease | undefined): boolean {
    const changeOrProblem = readChange(conversation.name, event);
    if (typeof changeOrProblem === 'string') return false;
    const change = changeOrProblem as ConversationChange;
    const id = entityIdOf(event);

    if (change.name === 'deleted') {
      this.forgetConversation(id);
      return false;
    }

    // The reply to a heartbeat shows whether the lease has ended, so an aborted turn stops at once.
    if (lease && mayHaveEndedLease(event, change, lease)) lease.sendHeartbeatNow();
    // `equipped` means that the conversation's permissions or capabilities have changed.
    if (change.name === 'equipped') {
      const agent = this.pool.agents.get(id);
      agent?.equip({ ...change.data, revision: event.revision });
      agent?.updateRegistry();
    }
    this.cacheMessages(id, change, event);

    // A worker that ends a turn claims the next turn by itself. An ending with no lease, such as an abort, has no such
    // worker.
    const hasEndedWithoutWorker = change.name === 'ended' && !change.data.lease;
    return hasEndedWithoutWorker || QUEUEING_EVENTS.includes(change.name);
  }

  private cacheMessages(id: string, change: ConversationChange, event: CloudEvent): void {
    if (change.name === 'created' || change.name === 'imported') return;

    // An event only names a text that is in a blob, so a turn must query for such a message.
    const storedMessages = messagesAddedBy(change, event);
    const hasBlobs = storedMessages.some((message) => blobRefsIn(StoredMessage, message).length > 0);
    if (storedMessages.length === 0 || hasBlobs) return;

    const messages = storedMessages as Message[];
    this.pool.agents.get(id)?.history.append(messages);
    const earlier = this.recentMessages.get(id) ?? [];
    this.recentMessages.set(id, [...earlier, ...messages].slice(-MAX_RECENT_MESSAGES_PER_CONVERSATION));
  }

  /** Drops all that this worker has of a deleted conversation. */
  private forgetConversation(id: string): void {
    this.loop.leaseOf(id)?.end();
    this.recentMessages.delete(id);
    this.saver.forgetConversation(id);
    this.pool
      .dispose(id, 'its conversation was deleted')
      .then(() => this.toolSettings.workspaceOf(id)?.remove())
      .catch((error: unknown) =>
        this.context.logger.warn({ conversation: id, error: messageOf(error) }, 'failed to remove a workspace'),
      );
  }

  /** Forgets the deleted conversations whose live events this worker missed. */
  private async findMissedDeletions(): Promise<void> {
    const options = { signal: this.stopping.signal, retryMs: 0 };
    const ids = new Set([...this.pool.agents.keys(), ...this.listUnsavedReplies().map((reply) => reply.conversation)]);

    for (const id of ids) {
      try {
        await this.context.client.conversations.get(id, {}, options);
      } catch (error) {
        // One conversation that can't be read must not keep the others from being checked.
        if (isError(error, 'quarantined')) continue;
        if (!isError(error, 'not_found')) throw error;
        this.forgetConversation(id);
      }
    }
  }
}

/** Any event may have ended a lease, other than the lease's own grant and its holder's reply. */
function mayHaveEndedLease(event: CloudEvent, change: ConversationChange, lease: Lease): boolean {
  // A lease has the id of the event that granted it.
  return event.id !== lease.id && modelReplyOf(change)?.lease !== lease.id;
}
