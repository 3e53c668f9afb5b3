import type { ReactNode } from 'react';
import { ITEM_STATES } from 'wakeline/browser';
import { here } from '../live/route.js';
import { client } from '../live/session.js';
import { Action } from '../ui/actions.js';
import { Icon, toneOf } from '../ui/badge.js';
import { counted, number } from '../ui/format.js';
import { Paged, ShowMore } from '../ui/paging.js';
import { Ago } from '../ui/parts.js';
import { Prose } from '../ui/text.js';
import type { Board, Item, Shown } from './contents.js';

interface Props extends Board {
  shown: Shown;
  showMore: (list: keyof Shown) => void;
}

export function Columns({ board, items, shown, showMore }: Props): ReactNode {
  const states = ITEM_STATES.filter((state) => (state !== 'removed' && state !== 'parked') || board[state] > 0);
  const cards = (some: Item[]): ReactNode => (
    <ul>
      {some.map((item) => (
        <ItemCard key={item.added} id={board.id} {...item} />
      ))}
    </ul>
  );
  const column = (state: Item['state']): ReactNode => {
    const all = items.filter((item) => item.state === state);
    // The ready ones are in the order that `pop` takes them.
    if (state !== 'merged' && state !== 'removed')
      return <Paged items={all.sort((a, b) => Number(b.unblocker) - Number(a.unblocker))}>{cards}</Paged>;
    const latest = all.sort((a, b) => b.added - a.added).slice(0, shown[state]);
    return (
      <>
        {cards(latest)}
        {board[state] > shown[state] && (
          <ShowMore shown={latest.length} total={board[state]} onClick={() => showMore(state)} />
        )}
      </>
    );
  };
  return (
    <div className="board" role="group" aria-label="Items by state" tabIndex={0}>
      {states.map((state) => (
        <section key={state} aria-label={state} className={board[state] > 0 ? 'filled' : ''}>
          <h2>
            <Icon tone={toneOf(state)} /> {state} <span className="muted">{number(board[state])}</span>
          </h2>
          {column(state)}
        </section>
      ))}
    </div>
  );
}

function ItemCard(props: Item & { id: string }): ReactNode {
  const { id, item, added, title, state, agent, unblocker, attempts, failureLine, bundle, since } = props;
  const link = here({ item, added: String(added) });
  const tags = [unblocker && 'unblocker', agent, bundle && `bundle ${bundle}`].filter(Boolean);
  return (
    <li>
      <small>
        #{item} · <Ago time={since} />
      </small>
      <a className="title" href={link}>
        {title}
      </a>
      <div>
        {tags.map((tag, at) => (
          <span key={at} className="tag">
            {tag}
          </span>
        ))}
      </div>
      {attempts > 0 && state !== 'merged' && (
        <a className="failure bad" href={link}>
          <strong>{counted(attempts, 'failed attempt')}</strong>
          <span className="clamp">
            <Prose>{failureLine ?? ''}</Prose>
          </span>
        </a>
      )}
      {state === 'parked' && (
        <Action need="board.unpark" run={() => client.boards.unpark(id, { item })}>
          Unpark
        </Action>
      )}
    </li>
  );
}
