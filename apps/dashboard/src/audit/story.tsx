import type { ReactNode } from 'react';
import { narrate, subjectOf, why, type HistoryItem } from 'wakeline/browser';
import { useLoad } from '../live/load.js';
import { href, hrefOf, useAt } from '../live/route.js';
import { client } from '../live/session.js';
import { capital, clock } from '../ui/format.js';
import { Card, Show } from '../ui/parts.js';

const LATEST = 20;

interface Subject {
  kind: string;
  id: string;
}

/** Events as sentences, each with a link to the event itself. Those of the entity `own` leave out its name. */
export function Story({ items, own, chain }: { items: HistoryItem[]; own?: Subject; chain?: boolean }): ReactNode {
  return (
    <ol className="story">
      {items.map(({ position, event }, at) => {
        const subject = subjectOf(event);
        const named = own?.kind !== subject.kind || own.id !== subject.id;
        const { reason } = event.data;
        return (
          <li key={position}>
            <p>
              {chain && at > 0 && <span className="muted">Following: </span>}
              {named && <a href={hrefOf(subject)}>{`${capital(subject.kind)} ${subject.id}`}</a>}{' '}
              {named ? narrate(event) : capital(narrate(event))}
              {typeof reason === 'string' && <span className="why">{reason}</span>}
            </p>
            <small>
              <a href={href('audit', { ...subject, event: String(position) })}>{clock(event.time)}</a>
              {event.authtype !== 'unauthenticated' && ` by ${event.authid ?? 'an unknown caller'}`}
            </small>
          </li>
        );
      })}
    </ol>
  );
}

export function Why({ kind, id }: Subject): ReactNode {
  const at = useAt();
  const chain = useLoad({ kind, id }, [], async (fresh) => {
    await client.events({ ...fresh, kind, id, limit: 1 });
    return why(client, kind, id, at);
  });
  return (
    <Card title="Why">
      <Show of={chain}>{(items) => <Story items={items} own={{ kind, id }} chain />}</Show>
    </Card>
  );
}

export function History({ kind, id }: Subject): ReactNode {
  const at = useAt();
  const page = useLoad({ kind, id }, [], (fresh) =>
    client.events({ ...fresh, kind, id, at, newestFirst: true, limit: LATEST }),
  );
  return (
    <Card title="History" tools={<a href={href('audit', { kind, id })}>All its events</a>}>
      <Show of={page}>{({ items }) => <Story items={items} own={{ kind, id }} />}</Show>
    </Card>
  );
}
