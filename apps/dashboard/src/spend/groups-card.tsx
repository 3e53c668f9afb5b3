import type { ReactNode } from 'react';
import { formatUsd, SPEND_GROUPS, type SpendRow } from 'wakeline/browser';
import { hrefTo, setParams } from '../routing/navigation.js';
import { useRoute, type Params } from '../routing/route.js';
import { Card } from '../ui/card.js';
import { capitalize, formatNumber } from '../ui/format.js';
import { ShowMoreEntities } from '../ui/paging.js';
import { Table } from '../ui/table.js';
import { useSpendGroup, type Report, type SpendGroup } from './use-report.js';

/** A report has the agents of all conversations under this one name, by which no list of calls can be filtered. */
const CONVERSATION_AGENTS = 'conversation';

/** The period's cost by agent, model or another group. */
export function GroupsCard({ report: { by, groups } }: { report: Report }): ReactNode {
  return (
    <Card title="Where it went" actions={<GroupSelect />}>
      <div className="amounts">
        <Table label={`Cost by ${by}`} columns={[capitalize(by), 'Cost', 'Calls', 'Tokens in', 'Tokens out']}>
          {groups.items.map((row) => (
            <GroupRow key={row.key} by={by} row={row} />
          ))}
        </Table>
      </div>
      {groups.hasMore && <ShowMoreEntities />}
      {by === 'label' && <p className="padded detail">A call counts under each label of its agent.</p>}
    </Card>
  );
}

function GroupSelect(): ReactNode {
  const by = useSpendGroup();
  const choose = (chosen: string): void => setParams({ by: chosen, shown: undefined });
  return (
    <select aria-label="Group by" value={by} onChange={({ target }) => choose(target.value)}>
      {SPEND_GROUPS.map((group) => (
        <option key={group} value={group}>
          By {group}
        </option>
      ))}
    </select>
  );
}

function GroupRow({ by, row }: { by: SpendGroup; row: SpendRow }): ReactNode {
  const { key, costUsd, calls, inputTokens, outputTokens, unpricedCalls } = row;
  const { period } = useRoute().params;
  const filter = filterOf(by, key);
  const callsHref = filter && hrefTo('calls', { ...filter, period });
  const href = hrefToOwnPage(by, key) ?? callsHref;
  return (
    <tr>
      <td className="wide">{href ? <a href={href}>{key}</a> : <span className="muted">No {by}</span>}</td>
      <td className="numeric">
        {unpricedCalls === calls ? <span className="muted">No price</span> : formatUsd(costUsd)}
      </td>
      <td className="numeric">{callsHref ? <a href={callsHref}>{formatNumber(calls)}</a> : formatNumber(calls)}</td>
      <td className="numeric muted">{formatNumber(inputTokens)}</td>
      <td className="numeric muted">{formatNumber(outputTokens)}</td>
    </tr>
  );
}

function hrefToOwnPage(by: SpendGroup, key: string): string | undefined {
  if (key === '') return undefined;
  if (by === 'agent') return hrefTo(key === CONVERSATION_AGENTS ? 'conversations' : `agents/${key}`);
  return by === 'run' ? hrefTo(`runs/${key}`) : undefined;
}

/** The filter that lists a group's calls, if there is one. */
function filterOf(by: SpendGroup, key: string): Params | undefined {
  if (key === '' || (by === 'agent' && key === CONVERSATION_AGENTS)) return undefined;
  if (by !== 'item') return { [by]: key };

  // An item's key is `board/item`, and a board's id has no slash.
  const slashIndex = key.indexOf('/');
  return { board: key.slice(0, slashIndex), item: key.slice(slashIndex + 1) };
}
