import type { ReactNode } from 'react';
import { WakelineError, type AgentSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { LabelLinks } from '../fleet/label-links.js';
import { useIsPast, useShownTimeMs } from '../routing/moment.js';
import { hrefTo } from '../routing/navigation.js';
import { Badge } from '../ui/badge.js';
import { callerNameOf, describeCaller } from '../ui/caller.js';
import { Card } from '../ui/card.js';
import { formatElapsed, formatTime } from '../ui/format.js';
import { PropertyList } from '../ui/property-list.js';
import { TimeAgo } from '../ui/time-ago.js';
import { StateDiagram } from './state-diagram.js';

const HEALTH_POLL_MS = 3000;

/** The "State" card of an agent's page: the state diagram, and properties such as the agent's health and holder. */
export function AgentStateCard({ agent }: { agent: AgentSummary }): ReactNode {
  return (
    <Card title="State">
      <StateDiagram state={agent.state} />
      <AgentProperties agent={agent} />
    </Card>
  );
}

function AgentProperties({ agent }: { agent: AgentSummary }): ReactNode {
  const { id, name, version, state, startedAt, lease, order, labels, updatedAt } = agent;
  const shownTimeMs = useShownTimeMs();
  const isPast = useIsPast();

  const isRunning = state === 'running';
  const currentHealth = isRunning ? <Health id={id} /> : 'Not running';
  const properties = {
    Health: isPast ? 'Heartbeats are not kept' : currentHealth,
    Program: `${name} ${version}`,
    Uptime: isRunning && startedAt && formatElapsed(shownTimeMs - Date.parse(startedAt)),
    Holder: describeHolder(lease),
    // The fence rises with each new lease, so that other systems can refuse an old holder's writes.
    Fence: lease && String(agent.fence),
    Order: order && describeOrder(order),
    Changed: <TimeAgo time={updatedAt} />,
    Labels: Object.keys(labels).length > 0 && <LabelLinks agent={agent} />,
    Runs: <a href={hrefTo('runs', { agent: id })}>Its runs</a>,
  };
  return <PropertyList properties={properties} />;
}

function describeHolder(lease: AgentSummary['lease']): string {
  if (!lease) return 'None';
  const name = lease.holder ?? callerNameOf({ authid: lease.by }) ?? 'A process';
  return `${name}, over ${lease.via.toUpperCase()}`;
}

function describeOrder({ verb, by, at, deadline }: NonNullable<AgentSummary['order']>): string {
  return `${verb}, given${describeCaller({ authid: by })} at ${formatTime(at)}, due at ${formatTime(deadline)}`;
}

/** Health comes from heartbeats, which are not in the log, so it is polled. */
function Health({ id }: { id: string }): ReactNode {
  const { data: problem } = useLiveQuery({ pollMs: HEALTH_POLL_MS, id }, [], () => readHealthProblem(id));
  if (problem === undefined) return null;
  return (
    <>
      <Badge state={problem ? 'unhealthy' : 'healthy'} /> {problem}
    </>
  );
}

/** Why the agent is unhealthy, or an empty text if it is healthy. The query reports an unhealthy agent by failing. */
async function readHealthProblem(id: string): Promise<string> {
  try {
    await client.agents.health(id, {}, { retryMs: 0 });
    return '';
  } catch (error) {
    return error instanceof WakelineError ? error.message : String(error);
  }
}
