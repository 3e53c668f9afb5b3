import type { ReactNode } from 'react';
import { VIEWS, type ViewStatus, type WakelineError } from 'wakeline/browser';
import { useLoad } from '../live/load.js';
import { client } from '../live/session.js';
import { Action } from '../ui/actions.js';
import { Badge } from '../ui/badge.js';
import { number } from '../ui/format.js';
import { notify } from '../ui/notices.js';
import { Card, Show, Table } from '../ui/parts.js';
import { ErrorText } from '../ui/text.js';

/** Under load a view is always some events behind. */
const FAR_BEHIND = 10_000;

/** A view whose service doesn't answer is as good as stalled. If the gateway doesn't, nothing is known of any. */
export function readViews(): Promise<ViewStatus[]> {
  const blank = {
    position: 0,
    lag: 0,
    unready: null,
    setAside: [],
    quarantined: [],
    quarantinedCount: 0,
    rebuild: null,
  };
  return Promise.all(
    VIEWS.map(({ name }) =>
      client.views
        .get(name)
        .catch((error: WakelineError) =>
          error.reason === 'unreachable' ? Promise.reject(error) : { ...blank, name, stall: error.message },
        ),
    ),
  );
}

export function troubleOf({ stall, unready, setAside, quarantined, lag }: ViewStatus): string | undefined {
  const lost = setAside.find(({ beforeRestore }) => !beforeRestore);
  if (lost)
    return `The log has lost what it had read at positions ${lost.from} to ${lost.through}; run \`wakeline doctor\``;
  const behind = lag > FAR_BEHIND ? `It is ${number(lag)} events behind the log` : undefined;
  return stall ?? unready ?? quarantined[0] ?? behind;
}

export function Views(): ReactNode {
  const views = useLoad({ everyMs: 1000 }, [], readViews);
  return (
    <Card title="Views">
      <Show of={views}>
        {(all) => (
          <Table label="Views" columns={['View', 'State', 'Position', 'Lag', '']}>
            {all.map((view) => (
              <Row key={view.name} {...view} />
            ))}
          </Table>
        )}
      </Show>
    </Card>
  );
}

function Row(view: ViewStatus): ReactNode {
  const { name, stall, position, lag, rebuild } = view;
  const trouble = troubleOf(view);
  const isUnknown = stall !== null && position === 0 && lag === 0;
  return (
    <tr>
      <td className="wide">
        {name}{' '}
        {trouble && (
          <div className="detail">
            <ErrorText folded>{trouble}</ErrorText>
          </div>
        )}
      </td>
      <td>
        <Badge state={stall ? 'stalled' : rebuild ? 'rebuilding' : trouble ? 'notice' : 'current'} />
      </td>
      <td className="figure">{isUnknown ? '?' : number(position)}</td>
      <td className="figure">{isUnknown ? '?' : number(lag)}</td>
      <td>
        {rebuild ? (
          <progress aria-label={`Rebuild of ${name}`} max={rebuild.of} value={rebuild.position} />
        ) : (
          <Action need="view.rebuild" aria-label={`Rebuild ${name}`} run={() => rebuildView(name)}>
            Rebuild
          </Action>
        )}
      </td>
    </tr>
  );
}

async function rebuildView(name: string): Promise<void> {
  await client.views.rebuild(name);
  notify(`The view ${name} is being rebuilt. The old one answers until that is done.`);
}
