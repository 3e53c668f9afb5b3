import { useState, type ReactNode } from 'react';
import { formatUsd, type ActivityEntry } from 'wakeline/browser';
import { hrefTo, hrefToEntity } from '../routing/navigation.js';
import { TotalLink } from '../spend/total-link.js';
import { describeCaller } from '../ui/caller.js';
import { Card } from '../ui/card.js';
import { EmptyState } from '../ui/empty-state.js';
import { capitalize, formatTime } from '../ui/format.js';
import { ShowMore } from '../ui/paging.js';
import { CollapsibleText } from '../ui/text.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { useActivity } from './use-activity.js';

const INITIAL_ENTRY_COUNT = 10;

/** One timeline of what an agent did, who allowed it and what it cost, newest first. */
export function ActivityCard({ agentId, hidesIfEmpty }: { agentId: string; hidesIfEmpty?: boolean }): ReactNode {
  const [count, setCount] = useState(INITIAL_ENTRY_COUNT);
  const query = useActivity(agentId, count);
  const activity = query.data;
  if (hidesIfEmpty && !activity?.items.length) return null;

  return (
    <Card title="Activity" actions={activity && <TotalLink total={activity.total} filter={{ agent: agentId }} />}>
      <WhenLoaded query={query}>
        {({ items, hasMore }) => {
          if (items.length === 0) return <EmptyState>It has done nothing yet.</EmptyState>;
          return (
            <>
              <ol className="event-list activity">
                {items.map((entry, index) => (
                  <ActivityRow key={entry.kind === 'call' ? entry.id : `${entry.time} ${index}`} entry={entry} />
                ))}
              </ol>
              {hasMore && <ShowMore shownCount={items.length} onClick={() => setCount(count * 2)} />}
            </>
          );
        }}
      </WhenLoaded>
    </Card>
  );
}

function ActivityRow({ entry: { time, kind, id, what, by, costUsd, call } }: { entry: ActivityEntry }): ReactNode {
  const href = kind === 'agent' ? hrefTo('audit', { kind, id }) : hrefToEntity({ kind, id });
  return (
    <li>
      <div>
        <div>
          <CollapsibleText>{capitalize(what)}</CollapsibleText>
        </div>
        <small>
          <a href={href}>{formatTime(time)}</a>
          {describeCaller({ authid: by ?? undefined })}
        </small>
      </div>
      {costUsd !== null && <span className="numeric">{formatUsd(costUsd)}</span>}
      {call?.costUsd === null && <span className="numeric muted">No price</span>}
    </li>
  );
}
