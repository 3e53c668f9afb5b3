import type { ReactNode } from 'react';
import type { AgentState, AgentSummary } from 'wakeline/browser';
import { AttentionCard } from '../attention/attention-card.js';
import { hrefTo, setParams } from '../routing/navigation.js';
import { useRoute } from '../routing/route.js';
import { formatCount, formatNumber } from '../ui/format.js';
import { IfPermitted } from '../ui/if-permitted.js';
import { PageHead } from '../ui/page-head.js';
import { ToneIcon, toneOf } from '../ui/tone.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { AgentListCard } from './agent-list-card.js';
import { useFleet } from './use-fleet.js';

/** In the order of the buttons. */
const COUNTED_STATES: AgentState[] = ['running', 'failed', 'paused', 'starting', 'stopping', 'stopped', 'unknown'];

/** The dashboard's home page: what needs attention, how many agents are in each state, and the list of all agents. */
export function FleetPage(): ReactNode {
  const fleet = useFleet();
  const { agents = [], isComplete = false } = fleet.data ?? {};
  const total = isComplete ? formatCount(agents.length, 'agent') : 'counting…';
  return (
    <>
      <PageHead title="Fleet" afterTitle={<span className="muted">{total}</span>}>
        <a className="button" href={hrefTo('agents', { view: 'retired' })}>
          Retired agents
        </a>
        <IfPermitted requires="agent.register">
          <a className="button" href={hrefTo('agents', { view: 'new' })}>
            Register an agent
          </a>
        </IfPermitted>
      </PageHead>
      <AttentionCard agents={agents} isFleetComplete={isComplete} />
      <WhenLoaded query={fleet}>
        {() => (
          <>
            <StateCounts agents={agents} />
            <AgentListCard agents={agents} isFleetComplete={isComplete} />
          </>
        )}
      </WhenLoaded>
    </>
  );
}

/**
 * A button for each state, with its number of agents.
 * Pressing a button turns the list's filter for that state on or off.
 */
function StateCounts({ agents }: { agents: AgentSummary[] }): ReactNode {
  const { state: stateFilter } = useRoute().params;
  const counts = new Map<string, number>();
  for (const { state } of agents) counts.set(state, (counts.get(state) ?? 0) + 1);

  return (
    <div className="counts" role="group" aria-label="Agents by state">
      {COUNTED_STATES.map((state) => (
        <button
          key={state}
          className={counts.has(state) ? toneOf(state) : 'zero'}
          aria-pressed={state === stateFilter}
          onClick={() => setParams({ state: state === stateFilter ? undefined : state })}
        >
          <strong>{formatNumber(counts.get(state) ?? 0)}</strong>{' '}
          <span>
            <ToneIcon tone={toneOf(state)} />
            {state}
          </span>
        </button>
      ))}
    </div>
  );
}
