import { useWindowVirtualizer } from '@tanstack/react-virtual';
import { memo, useLayoutEffect, useRef, useState, type ReactNode } from 'react';
import type { AgentSummary } from 'wakeline/browser';
import { href, useRoute } from '../live/route.js';
import { May } from '../ui/actions.js';
import { Badge } from '../ui/badge.js';
import { Labels } from './labels.js';
import { Lane } from './lane.js';
import { Orders } from './orders.js';
import { labelsOf } from './search.js';

const ROW_PX = 52;

interface Choosing {
  choose: (id: string, chosen: boolean) => void;
}

function captionOf({ id, name, version, reason: whole, order, lease }: AgentSummary): string {
  // A row has room for one line. Python's tracebacks end with their cause, and JavaScript's have indented frames after it.
  const lines = whole?.trim().split('\n');
  const reason = lines?.findLast((line) => /^\w/.test(line)) ?? lines?.at(-1);
  if (!order) return reason ?? `${name === id ? '' : `${name} `}v${version}`;
  if (lease) return `ordered to ${order.verb}`;
  const waits = `ordered to ${order.verb}, but no process holds it`;
  return order.lapsesTo?.state === 'failed' && reason ? `${reason} (${waits})` : waits;
}

const Row = memo(function Row({ agent, chosen, choose }: Choosing & { agent: AgentSummary; chosen: boolean }) {
  const { id, state } = agent;
  const caption = captionOf(agent);
  // A link has the moment in it.
  useRoute();
  return (
    <>
      <May need="agent.stop">
        <input
          type="checkbox"
          aria-label={`Select ${id}`}
          checked={chosen}
          onChange={({ target }) => choose(id, target.checked)}
        />
      </May>
      <div className="who">
        <a href={href(`agents/${id}`)}>{id}</a>
        <small title={caption}>{caption}</small>
      </div>
      <div className="labels" title={labelsOf(agent).join('\n')}>
        <Labels agent={agent} />
      </div>
      <Badge state={state} />
      <Lane id={id} />
      <div className="actions">
        <Orders agents={[agent]} />
      </div>
    </>
  );
});

/** Only the rows in view are in the page. */
export function Rows({
  agents,
  chosen,
  choose,
}: Choosing & { agents: AgentSummary[]; chosen: Set<string> }): ReactNode {
  const list = useRef<HTMLUListElement>(null);
  const [scrollMargin, setMargin] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => setMargin((list.current?.getBoundingClientRect().top ?? 0) + scrollY));
    observer.observe(document.body);
    return () => observer.disconnect();
  }, []);
  const rows = useWindowVirtualizer({ count: agents.length, estimateSize: () => ROW_PX, overscan: 4, scrollMargin });
  return (
    <ul ref={list} className="agents" aria-label="Agents" style={{ height: rows.getTotalSize() }}>
      {rows.getVirtualItems().map(({ index }) => {
        const agent = agents[index] as AgentSummary;
        const place = { 'aria-posinset': index + 1, 'aria-setsize': agents.length };
        return (
          <li key={agent.id} className="agent-row" style={{ top: index * ROW_PX, height: ROW_PX }} {...place}>
            <Row agent={agent} chosen={chosen.has(agent.id)} choose={choose} />
          </li>
        );
      })}
    </ul>
  );
}
