import type { ReactNode } from 'react';
import { WakelineError, type AgentSummary, type Capability } from 'wakeline/browser';
import { History, Why } from '../audit/story.js';
import { Axis, Lane } from '../fleet/lane.js';
import { Orders } from '../fleet/orders.js';
import { useLoad } from '../live/load.js';
import { href, useNowMs, useRoute } from '../live/route.js';
import { client } from '../live/session.js';
import { Badge, toneOf } from '../ui/badge.js';
import { clock, duration } from '../ui/format.js';
import { Ago, Callout, Card, Facts, Head, Show } from '../ui/parts.js';
import { Diagram } from './diagram.js';
import { LostHolder } from './lost-holder.js';

export function AgentPage(): ReactNode {
  const { id = '', params } = useRoute();
  const { at } = params;
  const loaded = useLoad({ kind: 'agent', id }, [], (fresh) => client.agents.get(id, { ...fresh, at }));
  const { data } = loaded;
  return (
    <>
      <Head title={id} parent={['Fleet', '']} beside={data && <Badge state={data.retired ? 'retired' : data.state} />}>
        {data && !data.retired && <Orders agents={[data]} />}
      </Head>
      <Show of={loaded}>
        {(agent) => (
          <>
            <Reason agent={agent} />
            <LostHolder agent={agent} />
            {agent.order && !agent.lease && (
              <Callout tone="ask">
                No process holds this agent. The order to {agent.order.verb} lapses at {clock(agent.order.deadline)}{' '}
                unless one takes it.
              </Callout>
            )}
            <div className="card strip">
              <Lane id={id} />
              <Axis />
            </div>
            <div className="columns">
              <div>
                <Card title="State">
                  <Diagram state={agent.state} />
                  <About agent={agent} />
                </Card>
                <Capabilities all={agent.capabilities} />
              </div>
              <div>
                <Why kind="agent" id={id} />
                <History kind="agent" id={id} />
              </div>
            </div>
          </>
        )}
      </Show>
    </>
  );
}

function Reason({ agent }: { agent: AgentSummary }): ReactNode {
  // Why a successor waits is part of the agent's reason, and has a callout of its own.
  const { reason } = agent.lostHolder?.successor ? agent.lostHolder : agent;
  return reason && <Callout tone={toneOf(agent.order?.lapsesTo?.state ?? agent.state)}>{reason}</Callout>;
}

function About({ agent }: { agent: AgentSummary }): ReactNode {
  const { id, name, version, state, startedAt, lease, order, labels, updatedAt } = agent;
  const [nowMs, { at }] = [useNowMs(), useRoute().params];
  const running = state === 'running';
  const tags = Object.entries(labels).map((pair) => pair.join('='));
  return (
    <Facts
      of={{
        Health: at ? 'Heartbeats are not kept' : running ? <Health id={id} /> : 'Not running',
        Program: `${name} ${version}`,
        Uptime: running && startedAt && duration(Math.round((nowMs - Date.parse(startedAt)) / 1000) * 1000),
        Holder: lease ? `${lease.holder ?? lease.by}, over ${lease.via.toUpperCase()}` : 'None',
        Fence: lease && String(agent.fence),
        Order: order && `${order.verb}, from ${order.by}, due by ${clock(order.deadline)}`,
        Changed: <Ago time={updatedAt} />,
        Labels:
          tags.length > 0 &&
          tags.map((tag) => (
            <a key={tag} className="tag" href={href('', { q: tag })}>
              {tag}
            </a>
          )),
        Runs: <a href={href('runs', { agent: id })}>Its runs</a>,
      }}
    />
  );
}

function Health({ id }: { id: string }): ReactNode {
  const { data } = useLoad({ everyMs: 3000, id }, [], () =>
    client.agents.health(id, {}, { retryMs: 0 }).then(
      () => '',
      (error: unknown) => (error instanceof WakelineError ? error.message : String(error)),
    ),
  );
  return (
    data !== undefined && (
      <>
        <Badge state={data ? 'unhealthy' : 'healthy'} /> {data}
      </>
    )
  );
}

function Capabilities({ all }: { all: Capability[] }): ReactNode {
  return (
    <Card title="Capabilities">
      {all.length === 0 && <p className="pad muted">It has registered none.</p>}
      <ul className="rows">
        {all.map(({ name, version, description, tools = [], modes = [] }, at) => (
          <li key={at}>
            <strong>{name}</strong> <span className="muted">v{version}</span>
            {description && <p>{description}</p>}
            {[...modes.map((mode) => ({ name: `${mode} mode`, description: undefined })), ...tools].map((one, at) => (
              <span key={at} className="tag" title={one.description}>
                {one.name}
              </span>
            ))}
          </li>
        ))}
      </ul>
    </Card>
  );
}
