import {
  agentIdOf,
  CONVERSATION_AGENT_NAME,
  isError,
  messageOf,
  ORDERS,
  type ConversationSummary,
} from '@wakeline/domain';
import { abortable, Agent, withDeadline, type Attachment } from '@wakeline/sdk';
import { AgentError, elapsedMs, sha256, warningsOnly, type WorkerContext } from '@wakeline/worker';
import type { ToolSettings } from '../tools/settings.js';
import { Toolbox } from '../tools/toolbox.js';
import { capabilitiesOf } from './capabilities.js';
import { History } from './history.js';

const VERSION = '1';
/** Long enough that a renewed agent stays in the registry's lists. */
const RETIRE_AFTER_MS = 1000;
const SETTLE_MS = 2000;

/** The agent of one conversation: its history in memory, its tools, and its entry in the registry. */
export class ConversationAgent {
  readonly history: History;
  readonly toolbox: Toolbox;
  /** Rejects with `CREATION_FAILED`. A turn need not wait for it to begin. */
  readonly registered: Promise<void>;
  /** Aborts when the agent is disposed of, or when an operator or another worker ends it. */
  readonly ended = new AbortController();
  inUse = true;
  usedMs = performance.now();
  /** Of the model that it last used. */
  fingerprint: string | undefined;
  unsaved = false;
  private readonly disposed = new AbortController();
  private readonly agent: Agent;
  private attachment: Attachment | undefined;
  private noting: Promise<unknown> | undefined;

  /** It is registered only after `room`, when the agents that make way for it are gone. */
  constructor(
    private readonly context: WorkerContext,
    private conversation: ConversationSummary,
    tools: ToolSettings,
    room: Promise<unknown>,
  ) {
    const { client, logger } = context;
    this.history = new History(client, conversation.id);
    this.toolbox = new Toolbox(tools, client, conversation);
    this.agent = new Agent({
      id: conversation.agent ?? agentIdOf(conversation.id, sha256),
      ...this.profile(),
      logger: warningsOnly(logger),
      checkHealth: () => !this.unsaved,
      onStop: (_, { reason }) => this.ended.abort(reason ?? 'an operator stopped it'),
    });
    this.registered = room.then(() => this.register());
    this.registered.catch(() => undefined);
  }

  get paused(): boolean {
    return this.agent.state === 'paused';
  }

  /** A live event and a claim may bring these in either order. */
  equip({
    capabilities,
    permissions,
    revision,
  }: Pick<ConversationSummary, 'capabilities' | 'permissions' | 'revision'>): void {
    if (revision > this.conversation.revision)
      this.conversation = { ...this.conversation, capabilities, permissions, revision };
  }

  /** Puts its capabilities, and the time of its last activity, in the registry. */
  noteActivity(): void {
    const { signal } = this.disposed;
    const note = (): Promise<unknown> => this.context.client.agents.register(this.agent.id, this.profile(), { signal });
    this.noting = Promise.resolve(this.noting ?? this.registered)
      .then(note)
      .catch((error: unknown) => {
        // A failed registration is the turn's failure, and is logged as that.
        if (signal.aborted || error instanceof AgentError) return;
        this.context.logger.warn({ agent: this.agent.id, error: messageOf(error) }, 'failed to update an agent');
      });
  }

  async dispose(reason: string): Promise<void> {
    const beganMs = performance.now();
    this.ended.abort(reason);
    const closed = this.toolbox.close();
    const messageCount = this.history.messages.splice(0).length;
    // Cut short, a registration could leave a lease that nobody knows of; but in an outage it would never end.
    await withDeadline(SETTLE_MS, [], (limit) =>
      abortable(Promise.allSettled([this.registered, this.noting]), limit),
    ).catch(() => undefined);
    this.disposed.abort();
    await this.registered.catch(() => undefined);
    if (ORDERS.stop.from.includes(this.agent.state)) await this.agent.stop({ reason }).catch(() => undefined);
    await Promise.all([this.attachment?.detach(), closed]);
    const fields = { conversation: this.conversation.id, reason, messageCount, durationMs: elapsedMs(beganMs) };
    this.context.logger.info(fields, 'disposed of an agent');
  }

  private profile(): Parameters<WorkerContext['client']['agents']['register']>[1] {
    const { id, mode, pool, permissions } = this.conversation;
    return {
      name: CONVERSATION_AGENT_NAME,
      version: VERSION,
      capabilities: capabilitiesOf(this.conversation, this.toolbox.known(permissions)),
      labels: { conversation: id, mode, pool, lastActiveAt: new Date().toISOString() },
      ephemeral: true,
      retireAfterMs: RETIRE_AFTER_MS,
    };
  }

  private async register(): Promise<void> {
    const { client, limits, logger } = this.context;
    const { signal } = this.disposed;
    const beganMs = performance.now();
    const attach = (): Promise<Attachment> =>
      this.agent.attach({ client, ttlMs: limits.ttlMs, isFenced: true, signal });
    try {
      this.attachment = await attach().catch(async (error: unknown) => {
        if (!isError(error, 'lease_held')) throw error;
        await this.depose();
        return attach();
      });
      void this.attachment.closed.then(() => this.ended.abort('its lease was lost'));
      await this.agent.start();
      logger.info(
        { conversation: this.conversation.id, agent: this.agent.id, durationMs: elapsedMs(beganMs) },
        'made an agent',
      );
    } catch (cause) {
      throw AgentError.from(cause, 'CREATION_FAILED', "The conversation's agent could not be made");
    }
  }

  /** This worker has the conversation's turn, so whichever worker still holds its agent must let go. */
  private async depose(): Promise<void> {
    const { client } = this.context;
    const { id } = this.agent;
    const options = { signal: this.disposed.signal };
    const { name } = await client.agents.get(id, {}, options);
    if (name !== CONVERSATION_AGENT_NAME) throw new Error(`another agent has the id ${id}`);
    const { entity } = await client.agents.register(id, this.profile(), options);
    if (!entity.lease) return;
    // Failing it ends its lease. One that has stopped or failed already can't fail, and has only the lease to lose.
    await client.agents
      .transition(id, { to: 'failed', reason: 'another worker took its conversation' }, options)
      .catch((error: unknown) => {
        if (!isError(error, 'invalid_transition')) throw error;
        return client.agents.detach(id, { lease: entity.lease?.id ?? '' }, options).catch(() => undefined);
      });
  }
}
