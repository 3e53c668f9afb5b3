import { useCallback, useState, type ReactNode } from 'react';
import type { AgentSummary } from 'wakeline/browser';
import { useRoute } from '../routing/route.js';
import { Card } from '../ui/card.js';
import { EmptyState } from '../ui/empty-state.js';
import { TextFilter } from '../ui/filters.js';
import { formatNumber } from '../ui/format.js';
import { IfPermitted } from '../ui/if-permitted.js';
import { AgentRows } from './agent-rows.js';
import { OrderButtons } from './order-buttons.js';
import { agentMatcherOf } from './search.js';
import { TimelineAxis } from './timeline.js';

interface AgentListCardProps {
  agents: AgentSummary[];
  /** Whether `agents` is the whole fleet yet. */
  isFleetComplete: boolean;
}

/**
 * The fleet's agents, filtered by the state and the search in the address. Several can be selected and given one order.
 */
export function AgentListCard({ agents, isFleetComplete }: AgentListCardProps): ReactNode {
  const { state: stateFilter, q: search = '' } = useRoute().params;
  const [selectedIds, setSelectedIds] = useState(new Set<string>());
  // The rows are memoized, so they must get the same function in every render.
  const setSelected = useCallback((id: string, isSelected: boolean) => {
    setSelectedIds((previousIds) => {
      const ids = new Set(previousIds);
      if (isSelected) ids.add(id);
      else ids.delete(id);
      return ids;
    });
  }, []);

  const matchesSearch = agentMatcherOf(search);
  const shownAgents = agents.filter(
    (agent) => (stateFilter === undefined || agent.state === stateFilter) && matchesSearch(agent),
  );
  // A selected agent that a filter hides gets no order.
  const selectedAgents = selectedIds.size > 0 ? shownAgents.filter(({ id }) => selectedIds.has(id)) : [];
  const selectAll = (isSelected: boolean): void =>
    setSelectedIds(new Set(isSelected ? shownAgents.map(({ id }) => id) : []));

  const title = shownAgents.length < agents.length ? `${formatNumber(shownAgents.length)} of the agents` : 'Agents';
  const actions = (
    <>
      <OrderButtons agents={selectedAgents} />
      <TextFilter param="q" label="Name, label or capability" />
    </>
  );
  return (
    <Card title={title} actions={actions}>
      {shownAgents.length === 0 ? (
        <NoAgents isFleetEmpty={agents.length === 0} search={search} />
      ) : (
        <>
          <HeadingRow
            shownCount={shownAgents.length}
            selectedCount={selectedAgents.length}
            isFleetComplete={isFleetComplete}
            onSelectAll={selectAll}
          />
          <AgentRows agents={shownAgents} selectedIds={selectedIds} onSelect={setSelected} />
        </>
      )}
    </Card>
  );
}

function NoAgents({ isFleetEmpty, search }: { isFleetEmpty: boolean; search: string }): ReactNode {
  if (isFleetEmpty) {
    return (
      <EmptyState cliCommand="wakeline exec --id hello -- sleep 600">
        There are no agents yet. Any program can be one:
      </EmptyState>
    );
  }
  return (
    <EmptyState>No agent matches.{search.includes('=') && ' A label must be given whole, as key=value.'}</EmptyState>
  );
}

interface HeadingRowProps {
  shownCount: number;
  selectedCount: number;
  isFleetComplete: boolean;
  onSelectAll: (isSelected: boolean) => void;
}

function HeadingRow({ shownCount, selectedCount, isFleetComplete, onSelectAll }: HeadingRowProps): ReactNode {
  return (
    <div className="agent-row heading">
      <IfPermitted requires="agent.stop">
        <input
          type="checkbox"
          aria-label="Select all that match"
          // Until the whole fleet is read, this would select only some of the agents that match.
          disabled={!isFleetComplete}
          checked={selectedCount === shownCount}
          onChange={({ target }) => onSelectAll(target.checked)}
        />
      </IfPermitted>
      <span className="agent-name">{selectedCount > 0 ? `${formatNumber(selectedCount)} selected` : 'Agent'}</span>
      <span className="labels">Labels</span>
      <span className="state">State</span>
      <TimelineAxis />
    </div>
  );
}
