import { Inject, Injectable } from '@nestjs/common';
import {
  downAgentNoticesOf,
  board,
  isItemHeld,
  type AgentRecord,
  type BoardRecord,
  type BoardSummary,
} from '@wakeline/domain';
import { anyOf, type ViewRunner } from '@wakeline/projection';
import type { Summaries } from '@wakeline/service';
import { agentProjection, type AgentTables } from '../agent/projection.js';

/**
 * Builds a board's summary. A board's own events don't say that an agent has died, so those notices come from the view
 * of agents.
 */
@Injectable()
export class BoardSummaries implements Summaries<BoardRecord> {
  constructor(@Inject(agentProjection.name) private readonly agentsView: ViewRunner<AgentTables>) {}

  async of(state: BoardRecord): Promise<BoardSummary> {
    const summary = board.summarize(state, Date.now());
    const heldItems = state.items.filter(isItemHeld);
    // Boards stay readable while the view of agents is not ready. Readiness and `wakeline doctor` report that view.
    if (heldItems.length === 0 || this.agentsView.unready) return summary;
    const downAgents = await this.downAgents(heldItems.map(({ agent }) => agent));
    return { ...summary, notices: [...downAgentNoticesOf(state.id, heldItems, downAgents), ...summary.notices] };
  }

  private async downAgents(ids: string[]): Promise<Map<string, AgentRecord>> {
    const rows = await this.agentsView.read(undefined, (db) =>
      db
        .selectFrom('entities')
        .select(['id', 'json'])
        .where('id', '=', anyOf(ids))
        .where('state', 'in', ['failed', 'stopped'])
        .execute(),
    );
    return new Map(rows.map(({ id, json }) => [id, JSON.parse(json) as AgentRecord]));
  }
}
