import { useState, type ReactNode } from 'react';
import { causesOf, exportEvents, latestPosition, narrate, subjectOf, type HistoryItem } from 'wakeline/browser';
import { useLoad } from '../live/load.js';
import { here, hrefOf, setParams, useAt, useRoute } from '../live/route.js';
import { client } from '../live/session.js';
import { Button, download } from '../ui/actions.js';
import { callerOf } from '../ui/caller.js';
import { clock, counted, number } from '../ui/format.js';
import { notify } from '../ui/notices.js';
import { ShowMore } from '../ui/paging.js';
import { Callout, Card, Code, Empty, Head, Show, Table } from '../ui/parts.js';
import { gistOf, Prose } from '../ui/text.js';
import { useLatestEvents, type EventFilter } from './events.js';
import { Filters, useFilters } from './filters.js';
import { Story } from './story.js';

const FIRST = 100;

export function AuditPage(): ReactNode {
  const { at, upTo, event } = useRoute().params;
  const filters = useFilters();
  // The past holds still by itself.
  const heldAt = at || !/^\d+$/.test(upTo ?? '') ? undefined : Number(upTo);
  const filter = { ...filters, at: at ?? heldAt };
  const hold = async (): Promise<void> => setParams({ upTo: String(await latestPosition(client)) });
  return (
    <>
      <Head title="Audit">
        {filter.at === undefined && <Button run={hold}>Hold still</Button>}
        <Button run={() => save(filter, 'jsonl')}>Export JSONL</Button>
        <Button run={() => save(filter, 'csv')}>Export CSV</Button>
      </Head>
      <Filters />
      {heldAt !== undefined && (
        <Callout tone="held">
          Held still at position {number(heldAt)}. Later events are left out, also from exports.{' '}
          <a href={here({ upTo: undefined })}>Follow again</a>
        </Callout>
      )}
      <div className={event ? 'columns inspecting' : ''}>
        <div className="card">
          <Events key={JSON.stringify(filters)} filter={filter} isFiltered={Object.keys(filters).length > 0} />
        </div>
        {event && <Inspector key={event} position={Number(event)} />}
      </div>
    </>
  );
}

/** An export has every event that matches, however many of them the page shows. */
async function save(filter: EventFilter, format: 'jsonl' | 'csv'): Promise<void> {
  let count = 0;
  async function* texts(): AsyncGenerator<string> {
    for await (const { text, events } of exportEvents(client, filter, format)) {
      count += events;
      yield text;
    }
  }
  await download(`events.${format}`, texts());
  notify(`Exported ${counted(count, 'event')}`);
}

function Events({ filter, isFiltered }: { filter: EventFilter; isFiltered: boolean }): ReactNode {
  const [count, setCount] = useState(FIRST);
  const loaded = useLatestEvents(filter, count);
  const none = isFiltered ? (
    <Empty>No event matches. An id or a caller must be given whole.</Empty>
  ) : (
    <Empty command="wakeline exec --id hello -- sleep 600">There are no events yet. Every command makes one:</Empty>
  );
  return (
    <Show of={loaded}>
      {({ items, more }) =>
        items.length === 0 ? (
          none
        ) : (
          <>
            <Table label="Events" columns={['Position', 'Time', 'What happened', 'By']}>
              {items.map((item) => (
                <Row key={item.position} item={item} />
              ))}
            </Table>
            {more && <ShowMore shown={items.length} onClick={() => setCount(count * 2)} />}
          </>
        )
      }
    </Show>
  );
}

function Row({ item: { position, event } }: { item: HistoryItem }): ReactNode {
  const chosen = Number(useRoute().params.event);
  const subject = subjectOf(event);
  const caller = callerOf(event);
  return (
    <tr aria-current={position === chosen}>
      <td className="figure">
        <a href={here({ event: String(position) })}>{number(position)}</a>
      </td>
      <td className="figure muted">{clock(event.time)}</td>
      <td className="wide">
        <span className="muted">{subject.kind}</span> <a href={hrefOf(subject)}>{subject.id}</a>{' '}
        <Prose>{gistOf(narrate(event))}</Prose>
      </td>
      <td>{caller && <a href={here({ caller: event.authid })}>{caller}</a>}</td>
    </tr>
  );
}

function Inspector({ position }: { position: number }): ReactNode {
  const at = useAt();
  const chain = useLoad({}, [position], async () => {
    const [item] = (await client.events({ after: position - 1, at, limit: 1 })).items;
    if (item?.position === position) return causesOf(client, item);
    return [];
  });
  return (
    <div className="inspector">
      <Card title={`Event ${number(position)}`} tools={<a href={here({ event: undefined })}>Close</a>}>
        <Show of={chain}>
          {(items) => {
            const event = items[0]?.event;
            if (!event) return <Empty>No event that you may read is at this position.</Empty>;
            const { type, data, ...envelope } = event;
            return (
              <>
                <Story items={items} chain />
                <Code>{JSON.stringify({ type, data, ...envelope }, null, 2)}</Code>
              </>
            );
          }}
        </Show>
      </Card>
    </div>
  );
}
