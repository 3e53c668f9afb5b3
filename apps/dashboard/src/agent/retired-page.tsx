import type { ReactNode } from 'react';
import { readAll, type AgentSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { LabelLinks } from '../fleet/label-links.js';
import { agentMatcherOf } from '../fleet/search.js';
import { hrefTo } from '../routing/navigation.js';
import { useRoute } from '../routing/route.js';
import { Card } from '../ui/card.js';
import { EmptyState } from '../ui/empty-state.js';
import { TextFilter } from '../ui/filters.js';
import { PageHead } from '../ui/page-head.js';
import { Paged } from '../ui/paging.js';
import { Table } from '../ui/table.js';
import { TimeAgo } from '../ui/time-ago.js';
import { WhenLoaded } from '../ui/when-loaded.js';

const INITIAL_ROW_COUNT = 50;
/** The events that add an agent to this list, or take it off. */
const RETIREMENT_EVENT_TYPES = /\.(retired|reregistered|deleted)\./;

/** Lists the agents that have been retired, which the fleet page leaves out. */
export function RetiredAgentsPage(): ReactNode {
  const { at, q: search = '' } = useRoute().params;
  const query = useLiveQuery({ kind: 'agent', eventTypes: RETIREMENT_EVENT_TYPES }, [], async (freshness) => {
    const { items } = await readAll<AgentSummary>(client, 'agent', 'list', { ...freshness, at, includeRetired: true });
    return items.filter(({ retired }) => retired).sort((a, b) => b.updatedAt.localeCompare(a.updatedAt));
  });

  const emptyText = search ? 'No agent matches.' : 'No agent is retired.';
  return (
    <>
      <PageHead title="Retired agents" parent={{ name: 'Fleet', path: '' }} />
      <Card title="Latest first" actions={<TextFilter param="q" label="Name, label or capability" />}>
        <WhenLoaded query={query}>
          {(agents) => <RetiredAgentsTable agents={agents.filter(agentMatcherOf(search))} emptyText={emptyText} />}
        </WhenLoaded>
      </Card>
    </>
  );
}

function RetiredAgentsTable({ agents, emptyText }: { agents: AgentSummary[]; emptyText: string }): ReactNode {
  if (agents.length === 0) return <EmptyState>{emptyText}</EmptyState>;
  return (
    <Paged items={agents} initialCount={INITIAL_ROW_COUNT}>
      {(shownAgents) => (
        <Table label="Retired agents" columns={['Agent', 'Labels', 'Retired']}>
          {shownAgents.map((agent) => (
            <tr key={agent.id}>
              <td>
                <a href={hrefTo(`agents/${agent.id}`)}>{agent.id}</a>
              </td>
              <td className="wide">
                <LabelLinks agent={agent} />
              </td>
              <td className="numeric">
                <TimeAgo time={agent.updatedAt} />
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Paged>
  );
}
