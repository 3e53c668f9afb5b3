import type { ReactNode } from 'react';
import { causesOf, exportEvents, KIND_NAMES, narrate, subjectOf } from 'wakeline/browser';
import type { FollowFilter, HistoryItem } from 'wakeline/browser';
import { useLoad } from '../live/load.js';
import { here, hrefOf, useRoute } from '../live/route.js';
import { client, useHas } from '../live/session.js';
import { Button, download } from '../ui/actions.js';
import { clock, number } from '../ui/format.js';
import { Card, Choice, Code, Empty, Filter, Head, Show, Table } from '../ui/parts.js';
import { Story } from './story.js';

const SHOWN = 100;
const ADMINS_KINDS = ['token', 'denial'];

export function AuditPage(): ReactNode {
  const { kind, id, type, caller, correlation, at, upTo, event } = useRoute().params;
  const isAdmin = useHas('admin');
  const filter = { kind, id, type, caller, correlation, until: upTo && at };
  const end = Number(upTo) || at;
  const loaded = useLoad<HistoryItem[]>(
    upTo ? {} : { kind: kind ?? '*', id },
    [filter, upTo],
    async (fresh, before) => {
      const after = before?.[0]?.position;
      const { items } = await client.events({ ...fresh, ...filter, at: end, after, newestFirst: true, limit: SHOWN });
      return [...items, ...(before ?? [])].slice(0, SHOWN);
    },
  );
  const save = (format: 'jsonl' | 'csv'): Promise<void> =>
    download(`events.${format}`, textsOf(exportEvents(client, { ...filter, at: end }, format)));
  const newest = String(loaded.data?.[0]?.position ?? '');
  return (
    <>
      <Head title="Audit">
        {!at && (
          <a className="button" href={here({ upTo: upTo ? undefined : newest })}>
            {upTo ? 'Follow again' : 'Hold still'}
          </a>
        )}
        <Button run={() => save('jsonl')}>Export JSONL</Button>
        <Button run={() => save('csv')}>Export CSV</Button>
      </Head>
      <div className="filters">
        <Choice name="kind" label="Kind" options={KIND_NAMES.filter((one) => isAdmin || !ADMINS_KINDS.includes(one))} />
        <Filter name="id" label="Entity id" />
        <Filter name="type" label="Whole event type" list="types" />
        <datalist id="types">
          {[...new Set(loaded.data?.map((item) => item.event.type))].sort().map((one) => (
            <option key={one} value={one} />
          ))}
        </datalist>
        <Filter name="caller" label="Caller" />
        <Filter name="correlation" label="Correlation id" />
      </div>
      <div className={event ? 'columns inspecting' : ''}>
        <div className="card">
          <Show of={loaded}>{(items) => <Events items={items} chosen={Number(event)} />}</Show>
        </div>
        {event && <Inspector position={Number(event)} within={{ kind, id }} />}
      </div>
    </>
  );
}

async function* textsOf(parts: AsyncIterable<{ text: string }>): AsyncGenerator<string> {
  for await (const { text } of parts) yield text;
}

function Events({ items, chosen }: { items: HistoryItem[]; chosen: number }): ReactNode {
  if (items.length === 0)
    return <Empty command="wakeline exec --id hello -- sleep 600">No event matches. Every command makes one:</Empty>;
  return (
    <>
      <Table label="Events" columns={['Position', 'Time', 'What happened', 'By']}>
        {items.map(({ position, event }) => {
          const subject = subjectOf(event);
          return (
            <tr key={position} aria-current={position === chosen}>
              <td className="figure">
                <a href={here({ event: String(position) })}>{number(position)}</a>
              </td>
              <td className="figure muted">{clock(event.time)}</td>
              <td className="wide">
                <p className="clamp">
                  <span className="muted">{subject.kind}</span> <a href={hrefOf(subject)}>{subject.id}</a>{' '}
                  {narrate(event)}
                </p>
              </td>
              <td className="muted">{event.authid}</td>
            </tr>
          );
        })}
      </Table>
      {items.length === SHOWN && (
        <a className="button more" href={here({ upTo: String((items.at(-1)?.position ?? 1) - 1) })}>
          Older
        </a>
      )}
    </>
  );
}

/** `within` is for an owner, who is shown its own entity's events only by name. */
function Inspector({ position, within }: { position: number; within: FollowFilter }): ReactNode {
  const chain = useLoad({}, [position], async () => {
    const [item] = (await client.events({ ...within, after: position - 1, at: position, limit: 1 })).items;
    if (!item) throw new Error(`No event that matches the kind and the id is at position ${position}`);
    return causesOf(client, item);
  });
  return (
    <div className="inspector">
      <Card title={`Event ${number(position)}`} tools={<a href={here({ event: undefined })}>Close</a>}>
        <Show of={chain}>
          {(items) => (
            <>
              <Story items={items} chain />
              <Code>
                {JSON.stringify(
                  { type: items[0]?.event.type, data: items[0]?.event.data, ...items[0]?.event },
                  null,
                  2,
                )}
              </Code>
            </>
          )}
        </Show>
      </Card>
    </div>
  );
}
