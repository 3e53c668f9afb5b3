import type { ReactNode } from 'react';
import { readAll, type AgentSummary } from 'wakeline/browser';
import { Labels } from '../fleet/labels.js';
import { matcherOf } from '../fleet/search.js';
import { useLoad } from '../live/load.js';
import { href, useRoute } from '../live/route.js';
import { client } from '../live/session.js';
import { Paged } from '../ui/paging.js';
import { Ago, Card, Empty, Filter, Head, Show, Table } from '../ui/parts.js';

const FIRST = 50;

export function RetiredPage(): ReactNode {
  const { at, q = '' } = useRoute().params;
  const loaded = useLoad({ kind: 'agent', only: /\.(retired|reregistered)\./ }, [], async (fresh) => {
    const { items } = await readAll<AgentSummary>(client, 'agent', 'list', { ...fresh, at, includeRetired: true });
    return items.filter(({ retired }) => retired).sort((a, b) => b.updatedAt.localeCompare(a.updatedAt));
  });
  return (
    <>
      <Head title="Retired agents" parent={['Fleet', '']} />
      <Card title="Latest first" tools={<Filter name="q" label="Name, label or capability" />}>
        <Show of={loaded}>
          {(all) => (
            <Agents agents={all.filter(matcherOf(q))} none={q ? 'No agent matches.' : 'No agent is retired.'} />
          )}
        </Show>
      </Card>
    </>
  );
}

function Agents({ agents, none }: { agents: AgentSummary[]; none: string }): ReactNode {
  if (agents.length === 0) return <Empty>{none}</Empty>;
  return (
    <Paged items={agents} first={FIRST}>
      {(shown) => (
        <Table label="Retired agents" columns={['Agent', 'Labels', 'Retired']}>
          {shown.map((agent) => (
            <tr key={agent.id}>
              <td>
                <a href={href(`agents/${agent.id}`)}>{agent.id}</a>
              </td>
              <td className="wide">
                <Labels agent={agent} />
              </td>
              <td className="figure">
                <Ago time={agent.updatedAt} />
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Paged>
  );
}
