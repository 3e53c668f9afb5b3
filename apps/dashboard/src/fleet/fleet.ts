import { agentAfter, pages, type AgentSummary, type HistoryItem } from 'wakeline/browser';
import { freshly, unlessMissing, type Loaded } from '../live/load.js';
import { client, listen, sleep } from '../live/session.js';

const DRAW_MS = 250;
const AGAIN_MS = 2000;

export interface Snapshot {
  /** In order of id, so that no row moves when a state changes. Those that come and go with a conversation are last. */
  agents: AgentSummary[];
  complete: boolean;
}

/** Reads the fleet once, and then folds each event into it, so that a busy fleet costs no queries. Returns how to stop. */
export function watchFleet(at: string | undefined, show: (loaded: Loaded<Snapshot>) => void): () => void {
  let copy: Copy | undefined;
  const end = listen({
    reset(position) {
      copy?.stop();
      void (copy = new Copy(at, show, Boolean(copy))).run(position);
    },
    event: (item, { kind, id }) => void (kind === 'agent' && !at && copy?.take(id, item)),
  });
  return () => (end(), copy?.stop());
}

class Copy {
  private readonly agents = new Map<string, AgentSummary>();
  private order: string[] | undefined;
  /** Those that came while the list was being read. */
  private early: [string, HistoryItem][] | undefined = [];
  /** Agents whose events can't be folded, as when one comes back from retirement, each with the last position. */
  private readonly unknown = new Map<string, number>();
  private changed = true;
  private stopped = false;

  constructor(
    private readonly at: string | undefined,
    private readonly show: (loaded: Loaded<Snapshot>) => void,
    /** An earlier copy is on the page, which a part of this one should not replace. */
    private readonly replaces: boolean,
  ) {}

  stop(): void {
    this.stopped = true;
  }

  take(id: string, item: HistoryItem): void {
    if (this.early) return void this.early.push([id, item]);
    const before = this.agents.get(id);
    if (before && item.event.revision <= before.revision) return;
    const after = agentAfter(before, item.event);
    if (after) this.keep(after);
    else this.unknown.set(id, item.position);
  }

  async run(position: number): Promise<void> {
    while (!this.stopped) {
      try {
        if (this.early) await this.read(position);
        this.draw(true);
        if (this.at) return;
        await Promise.all([sleep(DRAW_MS), ...[...this.unknown].slice(0, 16).map((entry) => this.readOne(...entry))]);
      } catch (error) {
        if (!this.stopped) this.show({ data: this.early ? undefined : this.snapshot(true), error: error as Error });
        // The next read has these too, and an outage must not fill the memory.
        position = this.early?.splice(0).at(-1)?.[1].position ?? position;
        this.changed = true;
        await sleep(AGAIN_MS);
      }
    }
  }

  private async read(position: number): Promise<void> {
    await freshly(position, async (fresh) => {
      this.agents.clear();
      for await (const page of pages<AgentSummary>(client, 'agent', 'list', { ...fresh, at: this.at })) {
        if (this.stopped) return;
        const first = this.agents.size === 0;
        for (const agent of page) this.keep(agent);
        if (first && !this.replaces) this.draw(false);
      }
    });
    const { early = [] } = this;
    [this.early, this.changed] = [undefined, true];
    for (const entry of early) this.take(...entry);
  }

  private async readOne(id: string, position: number): Promise<void> {
    const found = await freshly(position, (fresh) => client.agents.get(id, fresh)).catch(unlessMissing);
    if (this.unknown.get(id) === position) this.unknown.delete(id);
    if (!Array.isArray(found)) this.keep(found);
  }

  private keep(agent: AgentSummary): void {
    if (agent.retired || !this.agents.has(agent.id)) this.order = undefined;
    if (agent.retired) this.agents.delete(agent.id);
    else this.agents.set(agent.id, agent);
    this.changed = true;
  }

  private snapshot(complete: boolean): Snapshot {
    this.order ??= [...this.agents.keys()].sort();
    const all = this.order.flatMap((id) => this.agents.get(id) ?? []);
    return { agents: all.filter((one) => !one.ephemeral).concat(all.filter((one) => one.ephemeral)), complete };
  }

  private draw(complete: boolean): void {
    if (this.changed && !this.stopped) this.show({ data: this.snapshot(complete) });
    this.changed = false;
  }
}
