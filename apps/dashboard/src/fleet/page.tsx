import { useCallback, useEffect, useState, type ReactNode } from 'react';
import type { AgentState, AgentSummary } from 'wakeline/browser';
import { useBehind, type Loaded } from '../live/load.js';
import { href, setParams, useRoute } from '../live/route.js';
import { May } from '../ui/actions.js';
import { Icon, toneOf } from '../ui/badge.js';
import { counted, number } from '../ui/format.js';
import { Card, Empty, Filter, Head, Show } from '../ui/parts.js';
import { Attention } from './attention.js';
import { watchFleet, type Snapshot } from './fleet.js';
import { Axis } from './lane.js';
import { Orders } from './orders.js';
import { Rows } from './rows.js';
import { matcherOf } from './search.js';

const STATES: AgentState[] = ['running', 'failed', 'paused', 'starting', 'stopping', 'stopped', 'unknown'];

export function FleetPage(): ReactNode {
  const { at } = useRoute().params;
  const [fleet, setFleet] = useState<Loaded<Snapshot> & { at?: string | undefined }>({});
  useEffect(() => watchFleet(at, (loaded) => setFleet({ ...loaded, at })), [at]);
  useBehind(fleet);
  const { agents = [], complete } = fleet.data ?? {};
  const total = complete ? counted(agents.length, 'agent') : 'counting…';
  return (
    <>
      <Head title="Fleet" beside={<span className="muted">{total}</span>}>
        <a className="button" href={href('agents', { view: 'retired' })}>
          Retired agents
        </a>
        <May need="agent.register">
          <a className="button" href={href('agents', { view: 'new' })}>
            Register an agent
          </a>
        </May>
      </Head>
      <Attention agents={agents} complete={complete === true} />
      <Show of={fleet}>
        {() => (
          <>
            <Counts agents={agents} />
            <Agents agents={agents} isComplete={complete === true} />
          </>
        )}
      </Show>
    </>
  );
}

function Counts({ agents }: { agents: AgentSummary[] }): ReactNode {
  const { state: only } = useRoute().params;
  const counts = new Map<string, number>();
  for (const { state } of agents) counts.set(state, (counts.get(state) ?? 0) + 1);
  return (
    <div className="counts" role="group" aria-label="Agents by state">
      {STATES.map((state) => (
        <button
          key={state}
          className={counts.has(state) ? toneOf(state) : 'zero'}
          aria-pressed={state === only}
          onClick={() => setParams({ state: state === only ? undefined : state })}
        >
          <strong>{number(counts.get(state) ?? 0)}</strong>{' '}
          <span>
            <Icon tone={toneOf(state)} />
            {state}
          </span>
        </button>
      ))}
    </div>
  );
}

/** Until the whole fleet is read, "all that match" would be only some of them. */
function Agents({ agents, isComplete }: { agents: AgentSummary[]; isComplete: boolean }): ReactNode {
  const { state, q = '' } = useRoute().params;
  const [chosen, setChosen] = useState(new Set<string>());
  const choose = useCallback(
    (id: string, on: boolean) => setChosen((all) => new Set(on ? [...all, id] : [...all].filter((one) => one !== id))),
    [],
  );
  const matches = matcherOf(q);
  const shown = agents.filter((agent) => (state ?? agent.state) === agent.state && matches(agent));
  // An agent that a filter hides gets no order.
  const selected = chosen.size > 0 ? shown.filter(({ id }) => chosen.has(id)) : [];
  const tools = (
    <>
      <Orders agents={selected} />
      <Filter name="q" label="Name, label or capability" />
    </>
  );
  return (
    <Card title={shown.length < agents.length ? `${number(shown.length)} of the agents` : 'Agents'} tools={tools}>
      {agents.length === 0 ? (
        <Empty command="wakeline exec --id hello -- sleep 600">There are no agents yet. Any program can be one:</Empty>
      ) : shown.length === 0 ? (
        <Empty>No agent matches.{q.includes('=') && ' A label must be given whole, as key=value.'}</Empty>
      ) : (
        <>
          <div className="agent-row heading">
            <May need="agent.stop">
              <input
                type="checkbox"
                aria-label="Select all that match"
                disabled={!isComplete}
                checked={selected.length === shown.length}
                onChange={({ target }) => setChosen(new Set(target.checked ? shown.map(({ id }) => id) : []))}
              />
            </May>
            <span className="who">{selected.length > 0 ? `${number(selected.length)} selected` : 'Agent'}</span>
            <span className="labels">Labels</span>
            <span className="state">State</span>
            <Axis />
          </div>
          <Rows agents={shown} chosen={chosen} choose={choose} />
        </>
      )}
    </Card>
  );
}
