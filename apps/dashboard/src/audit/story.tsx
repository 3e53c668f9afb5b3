import { useState, type ReactNode } from 'react';
import { narrate, subjectOf, why, type HistoryItem } from 'wakeline/browser';
import { useLoad } from '../live/load.js';
import { href, hrefOf, useAt } from '../live/route.js';
import { client } from '../live/session.js';
import { byWhom } from '../ui/caller.js';
import { capital, clock } from '../ui/format.js';
import { ShowMore } from '../ui/paging.js';
import { Card, Show } from '../ui/parts.js';
import { ErrorText } from '../ui/text.js';
import { useLatestEvents } from './events.js';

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
        const reason = event.data.reason ?? event.data.note;
        const told = narrate(event);
        return (
          <li key={position}>
            <div>
              {chain && at > 0 && <span className="muted">Following: </span>}
              {named && <a href={hrefOf(subject)}>{`${capital(subject.kind)} ${subject.id}`}</a>}{' '}
              <ErrorText folded>{named ? told : capital(told)}</ErrorText>
              {typeof reason === 'string' && !told.includes(reason) && (
                <div className="detail">
                  <ErrorText folded>{reason}</ErrorText>
                </div>
              )}
            </div>
            <small>
              <a href={href('audit', { ...subject, event: String(position) })}>{clock(event.time)}</a>
              {byWhom(event)}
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
  const [count, setCount] = useState(LATEST);
  const loaded = useLatestEvents({ kind, id, at: useAt() }, count);
  return (
    <Card title="History" tools={<a href={href('audit', { kind, id })}>All its events</a>}>
      <Show of={loaded}>
        {({ items, more }) => (
          <>
            <Story items={items} own={{ kind, id }} />
            {more && <ShowMore shown={items.length} onClick={() => setCount(count * 2)} />}
          </>
        )}
      </Show>
    </Card>
  );
}
