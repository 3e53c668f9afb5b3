import type { ReactNode } from 'react';
import { ORDERS, type AgentSummary, type Capability } from 'wakeline/browser';
import { client } from '../api/client.js';
import { isNotFound } from '../api/errors.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { HistoryCard, WhyCard } from '../audit/entity-cards.js';
import { OrderButtons } from '../fleet/order-buttons.js';
import { StateTimeline, TimelineAxis } from '../fleet/timeline.js';
import { usePastTime } from '../routing/moment.js';
import { Badge } from '../ui/badge.js';
import { CommandButton } from '../ui/buttons.js';
import { Callout, ErrorCallout } from '../ui/callout.js';
import { Card } from '../ui/card.js';
import { DeleteButton } from '../ui/delete-button.js';
import { formatTime } from '../ui/format.js';
import { PageHead } from '../ui/page-head.js';
import { toneOf } from '../ui/tone.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { ActivityCard } from './activity-card.js';
import { AgentCommandCard } from './command-card.js';
import { LostHolderCallout } from './lost-holder.js';
import { EditProfileForm } from './profile.js';
import { AgentStateCard } from './state-card.js';

/** One agent's page: its state, capabilities, activity and history, with the buttons and forms that command it. */
export function AgentPage({ id }: { id: string }): ReactNode {
  const at = usePastTime();
  const query = useLiveQuery({ kind: 'agent', id }, [], (freshness) => client.agents.get(id, { ...freshness, at }));
  const agent = query.data;
  const badge = agent && <Badge state={agent.retired ? 'retired' : agent.state} />;
  return (
    <>
      <PageHead title={id} parent={{ name: 'Fleet', path: '' }} afterTitle={badge}>
        {agent && !agent.retired && <OrderButtons agents={[agent]} />}
        {agent && <RetireButton agent={agent} />}
        {agent?.retired && <DeleteButton kind="agent" />}
      </PageHead>
      <WhenLoaded query={query}>{(loadedAgent) => <AgentDetails agent={loadedAgent} />}</WhenLoaded>
      {/* An agent that calls models with a token need not be registered, and the Spend page links to it all the same. */}
      {isNotFound(query.error) && <ActivityCard agentId={id} hidesIfEmpty />}
    </>
  );
}

function RetireButton({ agent: { id, retired, lease, state } }: { agent: AgentSummary }): ReactNode {
  // An agent that a process holds can be retired only while it is inactive, which is when it could be started.
  const isInactive = ORDERS.start.from.includes(state);
  if (retired || (lease && !isInactive)) return null;
  return (
    <CommandButton
      requires="agent.retire"
      confirmText={`Retire ${id}? It leaves the fleet, and its history is kept.`}
      noteLabel="Reason"
      onPress={(reason) => client.agents.retire(id, { reason })}
    >
      Retire
    </CommandButton>
  );
}

function AgentDetails({ agent }: { agent: AgentSummary }): ReactNode {
  const { id, order, lease } = agent;
  return (
    <>
      <StateReason agent={agent} />
      <LostHolderCallout agent={agent} />
      {order && !lease && (
        <Callout tone="attention">
          No process holds this agent. The order to {order.verb} lapses at {formatTime(order.deadline)} unless one takes
          it.
        </Callout>
      )}
      <div className="card timeline-card">
        <StateTimeline agentId={id} />
        <TimelineAxis />
      </div>
      <div className="columns">
        <div>
          <AgentStateCard agent={agent} />
          <CapabilitiesCard capabilities={agent.capabilities} />
          <AgentCommandCard agent={agent} />
          <EditProfileForm agent={agent} />
        </div>
        <div>
          <WhyCard kind="agent" id={id} />
          <ActivityCard agentId={id} />
          <HistoryCard kind="agent" id={id} />
        </div>
      </div>
    </>
  );
}

function StateReason({ agent }: { agent: AgentSummary }): ReactNode {
  // While a successor waits, the agent's reason also says why it waits, which `LostHolderCallout` shows already.
  // The lost holder has the same reason without that part.
  const reason = agent.lostHolder?.successor ? agent.lostHolder.reason : agent.reason;
  if (!reason) return null;

  // Until a process takes an order, the reason belongs to the state from before that order, which `lapsesTo` keeps.
  const state = agent.order?.lapsesTo?.state ?? agent.state;
  return <ErrorCallout tone={toneOf(state)}>{reason}</ErrorCallout>;
}

function CapabilitiesCard({ capabilities }: { capabilities: Capability[] }): ReactNode {
  return (
    <Card title="Capabilities">
      {capabilities.length === 0 && <p className="padded muted">It has registered none.</p>}
      <ul className="rows">
        {capabilities.map(({ name, version, description, tools = [], modes = [] }, index) => (
          <li key={index}>
            <strong>{name}</strong> <span className="muted">v{version}</span>
            {description && <p>{description}</p>}
            {modes.map((mode, modeIndex) => (
              <span key={modeIndex} className="tag">{`${mode} mode`}</span>
            ))}
            {tools.map((tool, toolIndex) => (
              <span key={toolIndex} className="tag" title={tool.description}>
                {tool.name}
              </span>
            ))}
          </li>
        ))}
      </ul>
    </Card>
  );
}
