// The cards that show an entity's events on that entity's own page.

import { useState, type ReactNode } from 'react';
import { why } from 'wakeline/browser';
import { client } from '../api/client.js';
import type { EntityRef } from '../api/live-events.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { usePastTime } from '../routing/moment.js';
import { hrefTo } from '../routing/navigation.js';
import { Card } from '../ui/card.js';
import { ShowMore } from '../ui/paging.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { EventList } from './event-list.js';
import { useLatestEvents } from './use-latest-events.js';

const INITIAL_EVENT_COUNT = 20;

/** The entity's latest events, newest first. */
export function HistoryCard({ kind, id }: EntityRef): ReactNode {
  const [count, setCount] = useState(INITIAL_EVENT_COUNT);
  const at = usePastTime();
  const query = useLatestEvents({ kind, id, at }, count);
  return (
    <Card title="History" actions={<a href={hrefTo('audit', { kind, id })}>All its events</a>}>
      <WhenLoaded query={query}>
        {({ items, hasMore }) => (
          <>
            <EventList items={items} pageEntity={{ kind, id }} />
            {hasMore && <ShowMore shownCount={items.length} onClick={() => setCount(count * 2)} />}
          </>
        )}
      </WhenLoaded>
    </Card>
  );
}

/** Why the entity is in its state: the event that decided the state, and that event's causes. */
export function WhyCard({ kind, id }: EntityRef): ReactNode {
  const at = usePastTime();
  const query = useLiveQuery({ kind, id }, [], async (freshness) => {
    // `why` takes no minimum position, so this query is sent only to wait until the audit view has caught up.
    await client.events({ ...freshness, kind, id, limit: 1 });
    return why(client, kind, id, at);
  });
  return (
    <Card title="Why">
      <WhenLoaded query={query}>
        {(items) => <EventList items={items} pageEntity={{ kind, id }} isCausalChain />}
      </WhenLoaded>
    </Card>
  );
}
