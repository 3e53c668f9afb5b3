import { useWindowVirtualizer } from '@tanstack/react-virtual';
import { memo, useLayoutEffect, useRef, useState, type ReactNode } from 'react';
import type { AgentSummary } from 'wakeline/browser';
import { hrefTo } from '../routing/navigation.js';
import { useRoute } from '../routing/route.js';
import { Badge } from '../ui/badge.js';
import { IfPermitted } from '../ui/if-permitted.js';
import { LabelLinks } from './label-links.js';
import { OrderButtons } from './order-buttons.js';
import { labelsOf } from './search.js';
import { StateTimeline } from './timeline.js';

const ROW_HEIGHT_PX = 52;
/** How many rows are rendered beyond each edge of the window. */
const OVERSCAN_ROWS = 4;
const UNINDENTED_LINE = /^\w/;

interface AgentRowsProps {
  agents: AgentSummary[];
  selectedIds: Set<string>;
  onSelect: (id: string, isSelected: boolean) => void;
}

/** The rows of the fleet's list. A fleet may have many thousands of agents, so only the rows in view are rendered. */
export function AgentRows({ agents, selectedIds, onSelect }: AgentRowsProps): ReactNode {
  const list = useRef<HTMLUListElement>(null);
  // The virtualizer must know how far down the page the list starts, which changes as the content above it does.
  const [listTopPx, setListTopPx] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => {
      const topInWindowPx = list.current?.getBoundingClientRect().top ?? 0;
      setListTopPx(topInWindowPx + scrollY);
    });
    observer.observe(document.body);
    return () => observer.disconnect();
  }, []);
  const virtualizer = useWindowVirtualizer({
    count: agents.length,
    estimateSize: () => ROW_HEIGHT_PX,
    overscan: OVERSCAN_ROWS,
    scrollMargin: listTopPx,
  });

  return (
    <ul ref={list} className="agents" aria-label="Agents" style={{ height: virtualizer.getTotalSize() }}>
      {virtualizer.getVirtualItems().map(({ index }) => {
        const agent = agents[index] as AgentSummary;
        const style = { top: index * ROW_HEIGHT_PX, height: ROW_HEIGHT_PX };
        return (
          <li key={agent.id} className="agent-row" style={style} aria-posinset={index + 1} aria-setsize={agents.length}>
            <AgentCells agent={agent} isSelected={selectedIds.has(agent.id)} onSelect={onSelect} />
          </li>
        );
      })}
    </ul>
  );
}

interface AgentCellsProps extends Pick<AgentRowsProps, 'onSelect'> {
  agent: AgentSummary;
  isSelected: boolean;
}

const AgentCells = memo(function AgentCells({ agent, isSelected, onSelect }: AgentCellsProps) {
  // The links contain the moment that is shown, so this memoized component must render again when the route changes.
  useRoute();

  const { id, state } = agent;
  const caption = captionOf(agent);
  return (
    <>
      <IfPermitted requires="agent.stop">
        <input
          type="checkbox"
          aria-label={`Select ${id}`}
          checked={isSelected}
          onChange={({ target }) => onSelect(id, target.checked)}
        />
      </IfPermitted>
      <div className="agent-name">
        <a href={hrefTo(`agents/${id}`)}>{id}</a>
        <small title={caption}>{caption}</small>
      </div>
      <div className="labels" title={labelsOf(agent).join('\n')}>
        <LabelLinks agent={agent} />
      </div>
      <Badge state={state} />
      <StateTimeline agentId={id} />
      <div className="actions">
        <OrderButtons agents={[agent]} />
      </div>
    </>
  );
});

/** The line under an agent's id: its open order, or else the reason for its state, or else its name and version. */
function captionOf({ id, name, version, reason, order, lease }: AgentSummary): string {
  const cause = causeLineOf(reason);
  if (!order) {
    const nameAndVersion = name === id ? `v${version}` : `${name} v${version}`;
    return cause ?? nameAndVersion;
  }
  if (lease) return `ordered to ${order.verb}`;

  // No process has taken the order, so a failure from before the order, which `lapsesTo` keeps, still matters.
  const orderText = `ordered to ${order.verb}, but no process holds it`;
  const hadFailed = order.lapsesTo?.state === 'failed';
  return hadFailed && cause ? `${cause} (${orderText})` : orderText;
}

/**
 * The one line of a reason that a row has room for, which is the last line that is not indented.
 * Python's tracebacks end with their cause, and JavaScript's have only indented frames after their cause.
 */
function causeLineOf(reason: string | null | undefined): string | undefined {
  const lines = reason?.trim().split('\n');
  return lines?.findLast((line) => UNINDENTED_LINE.test(line)) ?? lines?.at(-1);
}
