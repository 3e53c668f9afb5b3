import type { ReactNode } from 'react';
import { causesOf, type HistoryItem } from 'wakeline/browser';
import { client } from '../api/client.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { usePastTime } from '../routing/moment.js';
import { hrefWithParams } from '../routing/navigation.js';
import { Card } from '../ui/card.js';
import { EmptyState } from '../ui/empty-state.js';
import { formatNumber } from '../ui/format.js';
import { CodeBlock } from '../ui/text.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { EventList } from './event-list.js';

/**
 * The panel beside the audit table. It shows the event at one position of the log: its chain of causes, and its JSON.
 */
export function EventInspector({ position }: { position: number }): ReactNode {
  const at = usePastTime();
  const query = useLiveQuery({ showsAnyEvent: true }, [position], async () => {
    // This finds a later event if the position is empty, or has an event that the caller may not read.
    const [item] = (await client.events({ after: position - 1, at, limit: 1 })).items;
    return item?.position === position ? causesOf(client, item) : [];
  });

  return (
    <div className="inspector">
      <Card
        title={`Event ${formatNumber(position)}`}
        actions={<a href={hrefWithParams({ event: undefined })}>Close</a>}
      >
        <WhenLoaded query={query}>{(chain) => <EventDetails chain={chain} />}</WhenLoaded>
      </Card>
    </div>
  );
}

/** `chain` is the event itself, and then its causes. */
function EventDetails({ chain }: { chain: HistoryItem[] }): ReactNode {
  const event = chain[0]?.event;
  if (!event) return <EmptyState>No event that you may read is at this position.</EmptyState>;

  // The JSON starts with the two fields that say what happened.
  const { type, data, ...envelope } = event;
  return (
    <>
      <EventList items={chain} isCausalChain />
      <CodeBlock>{JSON.stringify({ type, data, ...envelope }, null, 2)}</CodeBlock>
    </>
  );
}
