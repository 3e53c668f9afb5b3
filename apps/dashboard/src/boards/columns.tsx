import type { ReactNode } from 'react';
import { ITEM_STATES } from 'wakeline/browser';
import { client } from '../live/session.js';
import { Action } from '../ui/actions.js';
import { Icon, toneOf } from '../ui/badge.js';
import { counted, number } from '../ui/format.js';
import { Ago, Code } from '../ui/parts.js';
import { LATEST, type Board } from './contents.js';

export function Columns({ board, items }: Board): ReactNode {
  const states = ITEM_STATES.filter((state) => state !== 'removed' && (state !== 'parked' || board.parked > 0));
  return (
    <div className="board" role="group" aria-label="Items by state" tabIndex={0}>
      {states.map((state) => {
        const all = items.filter((item) => item.state === state);
        // The ready ones are in the order that `pop` takes them.
        const ordered =
          state === 'merged' ? all.reverse() : all.sort((a, b) => Number(b.unblocker) - Number(a.unblocker));
        const shown = ordered.slice(0, LATEST);
        return (
          <section key={state} aria-label={state}>
            <h2>
              <Icon tone={toneOf(state)} /> {state} <span className="muted">{number(board[state])}</span>
            </h2>
            <ul>
              {shown.map((item) => (
                <Item key={item.added} id={board.id} {...item} />
              ))}
            </ul>
            {board[state] > shown.length && <small>and {number(board[state] - shown.length)} more</small>}
          </section>
        );
      })}
    </div>
  );
}

function Item(props: Board['items'][number] & { id: string }): ReactNode {
  const { id, item, title, state, agent, unblocker, attempts, failures = [], bundle, since } = props;
  return (
    <li>
      <small>
        #{item} · <Ago time={since} />
      </small>
      <p>{title}</p>
      <div>
        {[unblocker && 'unblocker', agent, bundle && `bundle ${bundle}`].map(
          (tag, at) =>
            tag && (
              <span key={at} className="tag">
                {tag}
              </span>
            ),
        )}
      </div>
      {attempts > 0 && state !== 'merged' && (
        <details>
          <summary className="bad">{counted(attempts, 'failed attempt')}</summary>
          {failures.map(({ agent, time, reason }, index) => (
            <div key={index}>
              <small>
                {agent} · <Ago time={time} />
              </small>
              <Code>{reason}</Code>
            </div>
          ))}
        </details>
      )}
      {state === 'parked' && <Action run={() => client.boards.unpark(id, { item })}>Unpark</Action>}
    </li>
  );
}
