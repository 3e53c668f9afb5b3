import type { ConversationSummary } from '@wakeline/domain';
import type { WorkerContext } from '@wakeline/worker';
import type { ToolSettings } from '../tools/tool-settings.js';
import { ConversationAgent } from './conversation-agent.js';

const MODEL_CHANGED = 'its model or key changed';

/**
 * A worker's agents for conversations, at most one for each conversation. The pool disposes of an idle agent when it
 * needs the room, when the agent has been idle too long, or when the model changes. It never disposes of an agent that
 * is in use, unless that agent has ended.
 */
export class AgentPool {
  /** The agents by their conversation's id, the least recently used first. */
  readonly agents = new Map<string, ConversationAgent>();
  /** The disposals that are under way, by conversation id. */
  private readonly disposals = new Map<string, Promise<unknown>>();
  private modelFingerprint: string | undefined;

  constructor(
    private readonly context: WorkerContext,
    private readonly toolSettings: ToolSettings,
  ) {}

  /**
   * Returns the conversation's agent for a turn, and creates the agent if there is none. The caller must have made sure
   * that fewer than `maxAgents` are in use. Requests to register a new agent, or to evict an old one, wait for
   * `mayUseRegistry`, so that they don't delay the start of the reply.
   */
  acquire(conversation: ConversationSummary, mayUseRegistry: Promise<void>): ConversationAgent {
    const { id } = conversation;
    if (this.agents.get(id)?.ended.signal.aborted) void this.dispose(id, 'it had ended');
    const agent = this.agents.get(id) ?? this.createAgent(conversation, mayUseRegistry);

    // Deleting first moves the agent to the most recently used end of the map.
    this.agents.delete(id);
    this.agents.set(id, agent);
    agent.isInUse = true;
    agent.equip(conversation);
    return agent;
  }

  /** Takes an agent back after its turn. */
  release(conversationId: string, agent: ConversationAgent): void {
    agent.isInUse = false;
    agent.lastUsedMs = performance.now();

    const isStillInPool = this.agents.get(conversationId) === agent;
    if (!isStillInPool) return;
    if (this.hasOutdatedModel(agent)) void this.dispose(conversationId, MODEL_CHANGED);
    else agent.updateRegistry();
  }

  /**
   * Records which model is current, and disposes of the idle agents that used another. An agent that is in use finishes
   * its turn on the model that it began with.
   */
  setCurrentModel(modelFingerprint: string | undefined): void {
    this.modelFingerprint = modelFingerprint;
    for (const [id, agent] of this.listIdle()) {
      if (this.hasOutdatedModel(agent)) void this.dispose(id, MODEL_CHANGED);
    }
  }

  /** Disposes of the agents that have been idle too long, or of all idle agents while the worker is short of memory. */
  disposeOfIdle(): void {
    const { idleMs, memoryBytes } = this.context.limits;
    const isShortOfMemory = process.memoryUsage.rss() > memoryBytes;
    for (const [id, { lastUsedMs }] of this.listIdle()) {
      if (isShortOfMemory) void this.dispose(id, 'the worker is short of memory');
      else if (performance.now() - lastUsedMs >= idleMs) void this.dispose(id, 'it was idle');
    }
  }

  /**
   * Takes a conversation's agent out of the pool at once, and disposes of the agent, after `waitFor` if that is given.
   * Resolves when this and all earlier disposals for the conversation have finished.
   */
  dispose(conversationId: string, reason: string, waitFor?: Promise<void>): Promise<unknown> {
    const agent = this.agents.get(conversationId);
    const earlierDisposal = this.disposals.get(conversationId);
    if (!agent) return earlierDisposal ?? Promise.resolve();

    this.agents.delete(conversationId);
    const agentDisposed = waitFor ? waitFor.then(() => agent.dispose(reason)) : agent.dispose(reason);
    const disposal: Promise<unknown> = Promise.all([earlierDisposal, agentDisposed]).finally(() => {
      if (this.disposals.get(conversationId) === disposal) this.disposals.delete(conversationId);
    });
    this.disposals.set(conversationId, disposal);
    return disposal;
  }

  async disposeOfAll(reason: string): Promise<void> {
    for (const id of [...this.agents.keys()]) void this.dispose(id, reason);
    await Promise.all(this.disposals.values());
  }

  private createAgent(conversation: ConversationSummary, mayUseRegistry: Promise<void>): ConversationAgent {
    const { id } = conversation;
    const eviction = this.evictIfFull(mayUseRegistry);
    const mayRegister = Promise.all([mayUseRegistry, eviction, this.disposals.get(id)]);
    const agent = new ConversationAgent(this.context, conversation, this.toolSettings, mayRegister);

    const { signal } = agent.ended;
    const disposeOfEndedAgent = (): void => {
      if (this.agents.get(id) === agent) void this.dispose(id, String(signal.reason));
    };
    // The signal may abort inside the agent's own stop hook. Disposal waits for that hook, so it must start afterwards.
    signal.addEventListener('abort', () => setImmediate(disposeOfEndedAgent));
    return agent;
  }

  /** Disposes of the least recently used idle agent if the pool is full. */
  private evictIfFull(mayUseRegistry: Promise<void>): Promise<unknown> | undefined {
    // A paused agent does not count toward the limit, or a few pauses would stop the whole worker.
    const countedAgents = [...this.agents.values()].filter(({ isInUse, isPaused }) => isInUse || !isPaused);
    if (countedAgents.length < this.context.limits.maxAgents) return undefined;

    const [leastRecentlyUsed] = this.listIdle();
    if (!leastRecentlyUsed) return undefined;
    const [id] = leastRecentlyUsed;
    return this.dispose(id, 'another conversation needed its place', mayUseRegistry);
  }

  /** A paused agent never counts as idle, because disposing of it would lose its pause. */
  private listIdle(): [conversationId: string, agent: ConversationAgent][] {
    return [...this.agents].filter(([, { isInUse, isPaused }]) => !isInUse && !isPaused);
  }

  private hasOutdatedModel(agent: ConversationAgent): boolean {
    return agent.modelFingerprint !== this.modelFingerprint;
  }
}
