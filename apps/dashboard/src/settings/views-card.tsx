import type { ReactNode } from 'react';
import type { ViewStatus } from 'wakeline/browser';
import { client } from '../api/client.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { Badge } from '../ui/badge.js';
import { CommandButton } from '../ui/buttons.js';
import { Card } from '../ui/card.js';
import { formatNumber } from '../ui/format.js';
import { Table } from '../ui/table.js';
import { CollapsibleText } from '../ui/text.js';
import { showToast } from '../ui/toasts.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { isPositionUnknown, problemOfView, readViewStatuses } from './view-status.js';

const POLL_INTERVAL_MS = 1000;

/**
 * A table of the views, the read models that answer queries.
 * It shows how far each is behind the log, and can rebuild one.
 */
export function ViewsCard(): ReactNode {
  const query = useLiveQuery({ pollMs: POLL_INTERVAL_MS }, [], readViewStatuses);
  return (
    <Card title="Views">
      <WhenLoaded query={query}>
        {(views) => (
          <Table label="Views" columns={['View', 'State', 'Position', 'Lag', '']}>
            {views.map((view) => (
              <ViewRow key={view.name} view={view} />
            ))}
          </Table>
        )}
      </WhenLoaded>
    </Card>
  );
}

function ViewRow({ view }: { view: ViewStatus }): ReactNode {
  const { name, position, lag, rebuild } = view;
  const problem = problemOfView(view);
  const isUnknown = isPositionUnknown(view);
  return (
    <tr>
      <td className="wide">
        {name}{' '}
        {problem && (
          <div className="detail">
            <CollapsibleText>{problem}</CollapsibleText>
          </div>
        )}
      </td>
      <td>
        <Badge state={stateOf(view)} />
      </td>
      <td className="numeric">{isUnknown ? '?' : formatNumber(position)}</td>
      <td className="numeric">{isUnknown ? '?' : formatNumber(lag)}</td>
      <td>
        {rebuild ? (
          <progress aria-label={`Rebuild of ${name}`} max={rebuild.of} value={rebuild.position} />
        ) : (
          <CommandButton requires="view.rebuild" aria-label={`Rebuild ${name}`} onPress={() => rebuildView(name)}>
            Rebuild
          </CommandButton>
        )}
      </td>
    </tr>
  );
}

function stateOf(view: ViewStatus): string {
  if (view.stall) return 'stalled';
  if (view.rebuild) return 'rebuilding';
  return problemOfView(view) ? 'notice' : 'current';
}

async function rebuildView(name: string): Promise<void> {
  await client.views.rebuild(name);
  showToast(`The view ${name} is being rebuilt. The old one answers until that is done.`);
}
