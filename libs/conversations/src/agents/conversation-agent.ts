import {
  conversationAgentIdOf,
  CONVERSATION_AGENT_NAME,
  isError,
  messageOf,
  ORDERS,
  type ConversationSummary,
} from '@wakeline/domain';
import { abortable, Agent, withDeadline, type Attachment } from '@wakeline/sdk';
import { AgentError, elapsedMs, sha256, createWarningsOnlyLogger, type WorkerContext } from '@wakeline/worker';
import type { ToolSettings } from '../tools/tool-settings.js';
import { Toolbox } from '../tools/toolbox.js';
import { capabilitiesOf } from './capabilities.js';
import { HistoryCache } from './history-cache.js';

const AGENT_VERSION = '1';
/**
 * A stopped agent is retired after this time. An agent that is replaced registers again under the same id before then,
 * and so stays in the registry's lists.
 */
const RETIRE_AFTER_MS = 1000;
const REGISTRATION_GRACE_MS = 2000;

type AgentProfile = Parameters<WorkerContext['client']['agents']['register']>[1];

/**
 * What a worker keeps for one conversation between its turns: the recent history, the tools, and an entry in the
 * registry of agents, where operators can see, pause and stop it. `AgentPool` creates it and disposes of it.
 */
export class ConversationAgent {
  readonly history: HistoryCache;
  readonly toolbox: Toolbox;
  /**
   * Resolves once the agent is registered and running, or rejects with `CREATION_FAILED`. A turn may begin before that.
   */
  readonly registered: Promise<void>;
  /** Aborts when the agent is disposed of, or when an operator or another worker ends it. */
  readonly ended = new AbortController();
  /** Whether a turn is running on this agent. */
  isInUse = true;
  lastUsedMs = performance.now();
  /**
   * The fingerprint of the model that answered the agent's first turn. The agent is replaced when the model changes.
   */
  modelFingerprint: string | undefined;
  /** While this is true, the agent reports itself as unhealthy. */
  hasUnsavedReply = false;
  /** Aborts the agent's own requests to Wakeline, late in `dispose`. */
  private readonly disposed = new AbortController();
  private readonly sdkAgent: Agent;
  private attachment: Attachment | undefined;
  private lastRegistryUpdate: Promise<unknown> | undefined;

  /** The agent is registered only after `mayRegister` resolves, when the agents that make room for it are gone. */
  constructor(
    private readonly context: WorkerContext,
    private conversation: ConversationSummary,
    toolSettings: ToolSettings,
    mayRegister: Promise<unknown>,
  ) {
    const { client, logger } = context;
    this.history = new HistoryCache(client, conversation.id);
    this.toolbox = new Toolbox(toolSettings, client, conversation);
    this.sdkAgent = new Agent({
      id: conversation.agent ?? conversationAgentIdOf(conversation.id, sha256),
      ...this.buildProfile(),
      logger: createWarningsOnlyLogger(logger),
      checkHealth: () => !this.hasUnsavedReply,
      onStop: (_, { reason }) => this.ended.abort(reason ?? 'an operator stopped it'),
    });

    this.registered = mayRegister.then(() => this.register());
    // The turn reports a failure. This only prevents an unhandled rejection.
    this.registered.catch(() => undefined);
  }

  get isPaused(): boolean {
    return this.sdkAgent.state === 'paused';
  }

  /**
   * Takes the conversation's capabilities and permissions, unless the agent has newer ones. A live event and a claim
   * may bring them in either order.
   */
  equip(update: Pick<ConversationSummary, 'capabilities' | 'permissions' | 'revision'>): void {
    const { capabilities, permissions, revision } = update;
    if (revision <= this.conversation.revision) return;
    this.conversation = { ...this.conversation, capabilities, permissions, revision };
  }

  /**
   * Writes the agent's capabilities and the time of its last activity to the registry, in the background and in order.
   */
  updateRegistry(): void {
    const { client, logger } = this.context;
    const { signal } = this.disposed;
    const previousWrite = this.lastRegistryUpdate ?? this.registered;
    this.lastRegistryUpdate = previousWrite
      .then(() => client.agents.register(this.sdkAgent.id, this.buildProfile(), { signal }))
      .catch((error: unknown) => {
        // An `AgentError` is the failed registration, which the turn logs as its own failure.
        if (signal.aborted || error instanceof AgentError) return;
        logger.warn({ agent: this.sdkAgent.id, error: messageOf(error) }, 'failed to update an agent');
      });
  }

  /** Ends the agent's turn if one is running, closes its tools, frees its history, and stops it in the registry. */
  async dispose(reason: string): Promise<void> {
    const startedMs = performance.now();
    this.ended.abort(reason);
    const toolboxClosed = this.toolbox.close();
    const messageCount = this.history.clear();

    await this.finishOrAbortRegistration();
    const isStoppable = ORDERS.stop.from.includes(this.sdkAgent.state);
    if (isStoppable) await this.sdkAgent.stop({ reason }).catch(() => undefined);
    await Promise.all([this.attachment?.detach(), toolboxClosed]);

    const fields = { conversation: this.conversation.id, reason, messageCount, durationMs: elapsedMs(startedMs) };
    this.context.logger.info(fields, 'disposed of an agent');
  }

  /**
   * An interrupted registration could leave a lease that nobody knows of, so the registration gets time to finish. The
   * time is limited, because in an outage a registration would never finish.
   */
  private async finishOrAbortRegistration(): Promise<void> {
    const pendingWrites = Promise.allSettled([this.registered, this.lastRegistryUpdate]);
    await withDeadline(REGISTRATION_GRACE_MS, [], (signal) => abortable(pendingWrites, signal)).catch(() => undefined);
    this.disposed.abort();
    await this.registered.catch(() => undefined);
  }

  private buildProfile(): AgentProfile {
    const { id, mode, pool, permissions } = this.conversation;
    return {
      name: CONVERSATION_AGENT_NAME,
      version: AGENT_VERSION,
      capabilities: capabilitiesOf(this.conversation, this.toolbox.listTools(permissions)),
      labels: { conversation: id, mode, pool, lastActiveAt: new Date().toISOString() },
      ephemeral: true,
      retireAfterMs: RETIRE_AFTER_MS,
    };
  }

  private async register(): Promise<void> {
    const startedMs = performance.now();
    try {
      this.attachment = await this.acquireLease();
      void this.attachment.closed.then(() => this.ended.abort('its lease was lost'));
      await this.sdkAgent.start();

      const fields = { conversation: this.conversation.id, agent: this.sdkAgent.id, durationMs: elapsedMs(startedMs) };
      this.context.logger.info(fields, 'created an agent');
    } catch (cause) {
      throw AgentError.from(cause, 'CREATION_FAILED', "The conversation's agent could not be created");
    }
  }

  private async acquireLease(): Promise<Attachment> {
    const { client, limits } = this.context;
    const { signal } = this.disposed;
    // `isFenced` says that Wakeline checks each write against a lease, so a successor need not wait for this holder.
    const attach = (): Promise<Attachment> =>
      this.sdkAgent.attach({ client, ttlMs: limits.ttlMs, isFenced: true, signal });

    try {
      return await attach();
    } catch (error) {
      if (!isError(error, 'lease_held')) throw error;
      await this.endOtherWorkersLease();
      return attach();
    }
  }

  /** This worker has claimed the conversation's turn, so any other worker that still holds the agent must lose it. */
  private async endOtherWorkersLease(): Promise<void> {
    const { agents } = this.context.client;
    const { id } = this.sdkAgent;
    const options = { signal: this.disposed.signal };

    const { name } = await agents.get(id, {}, options);
    if (name !== CONVERSATION_AGENT_NAME) throw new Error(`another agent has the id ${id}`);
    const { entity } = await agents.register(id, this.buildProfile(), options);
    if (!entity.lease) return;

    try {
      // The transition to `failed` ends the lease.
      await agents.transition(id, { to: 'failed', reason: 'another worker took its conversation' }, options);
    } catch (error) {
      if (!isError(error, 'invalid_transition')) throw error;
      // An agent that has already stopped or failed can't fail again, so only its lease is ended.
      await agents.detach(id, { lease: entity.lease.id }, options).catch(() => undefined);
    }
  }
}
