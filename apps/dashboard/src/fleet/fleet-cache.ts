import { agentAfter, pages, type AgentSummary, type HistoryItem } from 'wakeline/browser';
import { client } from '../api/client.js';
import { ignoreNotFound } from '../api/errors.js';
import { readFresh } from '../api/freshness.js';
import type { QueryResult } from '../api/live-query.js';
import { sleep } from '../api/sleep.js';

const PUBLISH_INTERVAL_MS = 250;
const RETRY_DELAY_MS = 2000;
const MAX_RELOADS_AT_ONCE = 16;

export interface Fleet {
  /** In order of id, so that no row moves when a state changes. Ephemeral agents, which come and go, are last. */
  agents: AgentSummary[];
  /** False while only the first page of the list has been read. */
  isComplete: boolean;
}

/**
 * The browser's copy of all agents. It reads their list once, and then folds each new event into the copy, so that
 * a busy fleet costs no queries. It publishes changes at most four times a second. Pages use it through `useFleet`.
 */
export class FleetCache {
  private readonly agents = new Map<string, AgentSummary>();
  /** Undefined when an agent has been added or removed since the last sort. */
  private sortedIds: string[] | undefined;
  private hasReadList = false;
  /** The events that arrived while the list was being read. They are applied afterwards. */
  private readonly bufferedEvents: { id: string; item: HistoryItem }[] = [];
  /**
   * Agents that must be read again, each with the position of its latest event. Their events can't be folded,
   * as when an agent comes back from retirement and its earlier state is not in the copy.
   */
  private readonly agentsToReload = new Map<string, number>();
  private hasUnpublishedChanges = true;
  private isStopped = false;

  constructor(
    /** The past time to read the fleet at, or undefined for the present. */
    private readonly at: string | undefined,
    private readonly onUpdate: (result: QueryResult<Fleet>) => void,
    /** Whether the page shows an earlier copy, which a partly read list should not replace. */
    private readonly isReplacement: boolean,
  ) {}

  /** Reads the list as of this position in the log or later, and then keeps publishing until `stop` is called. */
  async run(startPosition: number): Promise<void> {
    let position = startPosition;
    while (!this.isStopped) {
      try {
        if (!this.hasReadList) await this.readList(position);
        this.publish({ isComplete: true });
        // The past does not change.
        if (this.at) return;
        await Promise.all([sleep(PUBLISH_INTERVAL_MS), this.reloadSomeAgents()]);
      } catch (error) {
        this.publishError(error as Error);
        // An outage must not fill the memory. The buffer is dropped, and the next read is made to include its events.
        position = this.bufferedEvents.at(-1)?.item.position ?? position;
        this.bufferedEvents.length = 0;
        // The next update must be published even if no agent has changed, to take the error off the page.
        this.hasUnpublishedChanges = true;
        await sleep(RETRY_DELAY_MS);
      }
    }
  }

  stop(): void {
    this.isStopped = true;
  }

  applyEvent(id: string, item: HistoryItem): void {
    if (!this.hasReadList) {
      this.bufferedEvents.push({ id, item });
      return;
    }

    const agent = this.agents.get(id);
    const isAlreadyApplied = agent !== undefined && item.event.revision <= agent.revision;
    if (isAlreadyApplied) return;

    const nextAgent = agentAfter(agent, item.event);
    if (nextAgent) this.storeAgent(nextAgent);
    else this.agentsToReload.set(id, item.position);
  }

  private async readList(position: number): Promise<void> {
    await readFresh(position, async (freshness) => {
      this.agents.clear();
      for await (const page of pages<AgentSummary>(client, 'agent', 'list', { ...freshness, at: this.at })) {
        if (this.isStopped) return;
        const isFirstPage = this.agents.size === 0;
        for (const agent of page) this.storeAgent(agent);
        if (isFirstPage && !this.isReplacement) this.publish({ isComplete: false });
      }
    });

    this.hasReadList = true;
    this.hasUnpublishedChanges = true;
    for (const { id, item } of this.bufferedEvents.splice(0)) this.applyEvent(id, item);
  }

  private async reloadSomeAgents(): Promise<void> {
    const batch = [...this.agentsToReload].slice(0, MAX_RELOADS_AT_ONCE);
    await Promise.all(batch.map(([id, position]) => this.reloadAgent(id, position)));
  }

  private async reloadAgent(id: string, position: number): Promise<void> {
    const agent = await readFresh(position, (freshness) => client.agents.get(id, freshness)).catch(ignoreNotFound);
    // If a later event has arrived during the read, the agent stays in line for another read.
    if (this.agentsToReload.get(id) === position) this.agentsToReload.delete(id);
    if (agent) this.storeAgent(agent);
  }

  private storeAgent(agent: AgentSummary): void {
    if (agent.retired || !this.agents.has(agent.id)) this.sortedIds = undefined;
    if (agent.retired) this.agents.delete(agent.id);
    else this.agents.set(agent.id, agent);
    this.hasUnpublishedChanges = true;
  }

  private publish({ isComplete }: { isComplete: boolean }): void {
    if (this.hasUnpublishedChanges && !this.isStopped) {
      this.onUpdate({ data: { agents: this.sortedAgents(), isComplete } });
    }
    this.hasUnpublishedChanges = false;
  }

  private publishError(error: Error): void {
    if (this.isStopped) return;
    const data = this.hasReadList ? { agents: this.sortedAgents(), isComplete: true } : undefined;
    this.onUpdate({ data, error });
  }

  private sortedAgents(): AgentSummary[] {
    this.sortedIds ??= [...this.agents.keys()].sort();
    const agents = this.sortedIds.flatMap((id) => this.agents.get(id) ?? []);
    const permanentAgents = agents.filter((agent) => !agent.ephemeral);
    const ephemeralAgents = agents.filter((agent) => agent.ephemeral);
    return permanentAgents.concat(ephemeralAgents);
  }
}
