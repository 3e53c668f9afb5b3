import type { ReactNode } from 'react';
import { WakelineError, type AgentSummary, type Capability } from 'wakeline/browser';
import { History, Why } from '../audit/story.js';
import { Labels } from '../fleet/labels.js';
import { Axis, Lane } from '../fleet/lane.js';
import { Orders } from '../fleet/orders.js';
import { FleetPage } from '../fleet/page.js';
import { useLoad } from '../live/load.js';
import { href, useNowMs, useRoute } from '../live/route.js';
import { client } from '../live/session.js';
import { Badge, toneOf } from '../ui/badge.js';
import { byWhom, callerOf } from '../ui/caller.js';
import { clock, duration } from '../ui/format.js';
import { Ago, Callout, Card, Facts, Head, Show } from '../ui/parts.js';
import { ErrorText } from '../ui/text.js';
import { CommandForm, Retire } from './commands.js';
import { Diagram } from './diagram.js';
import { LostHolder } from './lost-holder.js';
import { ProfileForm, RegisterPage } from './profile.js';
import { RetiredPage } from './retired.js';

export function AgentsPage(): ReactNode {
  const { id, params } = useRoute();
  if (id) return <AgentPage key={id} id={id} />;
  if (params.view === 'retired') return <RetiredPage />;
  return params.view === 'new' ? <RegisterPage /> : <FleetPage />;
}

function AgentPage({ id }: { id: string }): ReactNode {
  const { at } = useRoute().params;
  const loaded = useLoad({ kind: 'agent', id }, [], (fresh) => client.agents.get(id, { ...fresh, at }));
  const { data } = loaded;
  return (
    <>
      <Head title={id} parent={['Fleet', '']} beside={data && <Badge state={data.retired ? 'retired' : data.state} />}>
        {data && !data.retired && <Orders agents={[data]} />}
        {data && <Retire agent={data} />}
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
                <CommandForm agent={agent} />
                <ProfileForm agent={agent} />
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
  return (
    reason && (
      <Callout tone={toneOf(agent.order?.lapsesTo?.state ?? agent.state)}>
        <ErrorText>{reason}</ErrorText>
      </Callout>
    )
  );
}

function About({ agent }: { agent: AgentSummary }): ReactNode {
  const { id, name, version, state, startedAt, lease, order, labels, updatedAt } = agent;
  const [nowMs, { at }] = [useNowMs(), useRoute().params];
  const running = state === 'running';
  return (
    <Facts
      of={{
        Health: at ? 'Heartbeats are not kept' : running ? <Health id={id} /> : 'Not running',
        Program: `${name} ${version}`,
        Uptime: running && startedAt && duration(Math.round((nowMs - Date.parse(startedAt)) / 1000) * 1000),
        Holder: lease
          ? `${lease.holder ?? callerOf({ authid: lease.by }) ?? 'A process'}, over ${lease.via.toUpperCase()}`
          : 'None',
        Fence: lease && String(agent.fence),
        Order:
          order &&
          `${order.verb}, given${byWhom({ authid: order.by })} at ${clock(order.at)}, due at ${clock(order.deadline)}`,
        Changed: <Ago time={updatedAt} />,
        Labels: Object.keys(labels).length > 0 && <Labels agent={agent} />,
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
