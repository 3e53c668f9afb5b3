import type { ReactNode } from 'react';
import { Badge } from '../ui/badge.js';
import { CommandButton } from '../ui/buttons.js';
import { Card } from '../ui/card.js';
import { EmptyState } from '../ui/empty-state.js';
import { Table } from '../ui/table.js';
import { releaseItem } from './release-item.js';
import type { Item, LoadedBoard } from './use-board.js';

/** The agents that have worked on a board's items lately, each with the item that it holds now. */
export function BoardAgentsCard({ board, items }: Pick<LoadedBoard, 'board' | 'items'>): ReactNode {
  const agents = [...new Set(items.flatMap(({ agent }) => agent ?? []))].sort();
  const heldItems = items.filter(({ state }) => state === 'assigned' || state === 'working');
  const itemByAgent = new Map(heldItems.map((item) => [item.agent, item]));

  // A notice of the kind `agent` names an item whose agent is down.
  const agentNotices = board.notices.filter(({ kind }) => kind === 'agent');
  const itemIdsOfDownAgents = new Set(agentNotices.map(({ item }) => item));
  const isAgentDown = (item: Item | undefined): boolean => item !== undefined && itemIdsOfDownAgents.has(item.item);

  const downCount = [...itemByAgent.values()].filter(isAgentDown).length;
  const busyText = `${itemByAgent.size - downCount} of ${agents.length} busy`;
  const summary = downCount > 0 ? `${busyText}, ${downCount} down` : busyText;

  return (
    <Card title="Agents" actions={<span className="muted">{summary}</span>}>
      {agents.length === 0 ? (
        <EmptyState cliCommand={`wakeline work --board ${board.id} --agent ann -- PROGRAM`}>
          No agent has taken work lately.
        </EmptyState>
      ) : (
        <Table label="Capacity" columns={['Agent', 'Holds', 'Item', '']}>
          {agents.map((agent) => {
            const item = itemByAgent.get(agent);
            return <AgentRow key={agent} boardId={board.id} agent={agent} item={item} isDown={isAgentDown(item)} />;
          })}
        </Table>
      )}
    </Card>
  );
}

interface AgentRowProps {
  boardId: string;
  agent: string;
  /** The item that the agent holds. An agent holds at most one. */
  item: Item | undefined;
  isDown: boolean;
}

function AgentRow({ boardId, agent, item, isDown }: AgentRowProps): ReactNode {
  const loadBadge = item ? <Badge state="1 of 1" tone="live" /> : <Badge state="idle" tone="neutral" />;
  return (
    <tr>
      <td>{agent}</td>
      <td>{isDown ? <Badge state="down" tone="bad" /> : loadBadge}</td>
      <td className="wide">{item && `#${item.item} ${item.title}`}</td>
      <td>
        {item && (
          <CommandButton
            requires="board.release"
            confirmText={`Free ${agent}, and make #${item.item} ready again? Commits that it has not pushed stay in its clone.`}
            onPress={() => releaseItem(boardId, item, { agent })}
          >
            Free
          </CommandButton>
        )}
      </td>
    </tr>
  );
}
