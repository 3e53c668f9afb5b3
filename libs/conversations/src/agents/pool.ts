import type { ConversationSummary } from '@wakeline/domain';
import type { WorkerContext } from '@wakeline/worker';
import type { ToolSettings } from '../tools/settings.js';
import { ConversationAgent } from './conversation-agent.js';

/** One worker's agents, at most one for each conversation. None is disposed of while it is in use, unless it has ended. */
export class AgentPool {
  /** The least recently used first. */
  readonly agents = new Map<string, ConversationAgent>();
  private readonly disposing = new Map<string, Promise<unknown>>();
  private fingerprint: string | undefined;

  constructor(
    private readonly context: WorkerContext,
    private readonly tools: ToolSettings,
  ) {}

  /** The caller has made sure that fewer than the most are in use. The registry is told only after `quiet`. */
  acquire(conversation: ConversationSummary, quiet: Promise<void>): ConversationAgent {
    const { id } = conversation;
    if (this.agents.get(id)?.ended.signal.aborted) void this.dispose(id, 'it had ended');
    const agent = this.agents.get(id) ?? this.make(conversation, quiet);
    this.agents.delete(id);
    this.agents.set(id, agent);
    agent.inUse = true;
    agent.equip(conversation);
    return agent;
  }

  release(id: string, agent: ConversationAgent): void {
    [agent.inUse, agent.usedMs] = [false, performance.now()];
    if (this.agents.get(id) !== agent) return;
    if (this.isStale(agent)) void this.dispose(id, 'its model or key changed');
    else agent.noteActivity();
  }

  /** An agent that is in use finishes its turn on the model that it began with. */
  renew(fingerprint: string | undefined): void {
    this.fingerprint = fingerprint;
    for (const [id, agent] of this.idle()) if (this.isStale(agent)) void this.dispose(id, 'its model or key changed');
  }

  sweep(): void {
    const { idleMs, memoryBytes } = this.context.limits;
    const pressed = process.memoryUsage.rss() > memoryBytes;
    for (const [id, { usedMs }] of this.idle()) {
      if (pressed) void this.dispose(id, 'the worker is short of memory');
      else if (performance.now() - usedMs >= idleMs) void this.dispose(id, 'it was idle');
    }
  }

  dispose(id: string, reason: string, after?: Promise<void>): Promise<unknown> {
    const agent = this.agents.get(id);
    if (!agent) return this.disposing.get(id) ?? Promise.resolve();
    this.agents.delete(id);
    const done: Promise<unknown> = Promise.all([
      this.disposing.get(id),
      after?.then(() => agent.dispose(reason)) ?? agent.dispose(reason),
    ]).finally(() => this.disposing.get(id) === done && this.disposing.delete(id));
    this.disposing.set(id, done);
    return done;
  }

  async disposeOfAll(reason: string): Promise<void> {
    for (const id of [...this.agents.keys()]) void this.dispose(id, reason);
    await Promise.all(this.disposing.values());
  }

  private make(conversation: ConversationSummary, quiet: Promise<void>): ConversationAgent {
    const { id } = conversation;
    // A paused agent stays, or its pause would go with it. It takes no place, or ten pauses would stop the worker.
    const placed = [...this.agents.values()].filter(({ inUse, paused }) => inUse || !paused).length;
    const [oldest] = placed >= this.context.limits.maxAgents ? this.idle() : [];
    const evicted = oldest && this.dispose(oldest[0], 'another conversation needed its place', quiet);
    const agent = new ConversationAgent(
      this.context,
      conversation,
      this.tools,
      Promise.all([quiet, evicted, this.disposing.get(id)]),
    );
    const { signal } = agent.ended;
    // Not from within the agent's own hook, which disposal would wait for.
    const drop = (): unknown => this.agents.get(id) === agent && this.dispose(id, String(signal.reason));
    signal.addEventListener('abort', () => setImmediate(drop));
    return agent;
  }

  private idle(): [string, ConversationAgent][] {
    return [...this.agents].filter(([, { inUse, paused }]) => !inUse && !paused);
  }

  private isStale({ fingerprint }: ConversationAgent): boolean {
    return fingerprint !== this.fingerprint;
  }
}
