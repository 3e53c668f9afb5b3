import type { ReactNode } from 'react';
import { formatUsd, ITEM_STATES } from 'wakeline/browser';
import { client } from '../api/client.js';
import { hrefWithParams } from '../routing/navigation.js';
import { CommandButton } from '../ui/buttons.js';
import { formatCount, formatNumber } from '../ui/format.js';
import { Paged, ShowMore } from '../ui/paging.js';
import { Prose } from '../ui/text.js';
import { TimeAgo } from '../ui/time-ago.js';
import { ToneIcon, toneOf } from '../ui/tone.js';
import type { Item, ListLimits, LoadedBoard } from './use-board.js';

/** These states have a column only while the board has an item in them. */
const OPTIONAL_COLUMNS: Item['state'][] = ['removed', 'parked'];

interface ItemColumnsProps extends Pick<LoadedBoard, 'board' | 'items'> {
  limits: ListLimits;
  onShowMore: (list: keyof ListLimits) => void;
}

/** A board's items as cards, in a column for each state. `board[state]` is the number of items in that state. */
export function ItemColumns(props: ItemColumnsProps): ReactNode {
  const { board } = props;
  const states = ITEM_STATES.filter((state) => !OPTIONAL_COLUMNS.includes(state) || board[state] > 0);
  return (
    <div className="board" role="group" aria-label="Items by state" tabIndex={0}>
      {states.map((state) => (
        <section key={state} aria-label={state} className={board[state] > 0 ? 'filled' : ''}>
          <h2>
            <ToneIcon tone={toneOf(state)} /> {state} <span className="muted">{formatNumber(board[state])}</span>
          </h2>
          <ColumnItems {...props} state={state} />
        </section>
      ))}
    </div>
  );
}

/**
 * Open items are all loaded, so their columns page in the browser.
 * A column of closed items must load more from the server.
 */
function ColumnItems({
  board,
  items,
  limits,
  onShowMore,
  state,
}: ItemColumnsProps & { state: Item['state'] }): ReactNode {
  const columnItems = items.filter((item) => item.state === state);

  if (state === 'merged' || state === 'removed') {
    // `added` is the board's revision when the item was added, so a newer item has a higher number.
    const latestItems = columnItems.sort((a, b) => b.added - a.added).slice(0, limits[state]);
    const totalCount = board[state];
    return (
      <>
        <ItemCards boardId={board.id} items={latestItems} />
        {totalCount > limits[state] && (
          <ShowMore shownCount={latestItems.length} totalCount={totalCount} onClick={() => onShowMore(state)} />
        )}
      </>
    );
  }

  // Agents take ready items in this order: unblockers, which are the urgent items, and then the oldest first.
  const unblockersFirst = columnItems.sort((a, b) => Number(b.unblocker) - Number(a.unblocker));
  return <Paged items={unblockersFirst}>{(shownItems) => <ItemCards boardId={board.id} items={shownItems} />}</Paged>;
}

function ItemCards({ boardId, items }: { boardId: string; items: Item[] }): ReactNode {
  return (
    <ul>
      {items.map((item) => (
        <ItemCard key={item.added} boardId={boardId} item={item} />
      ))}
    </ul>
  );
}

function ItemCard({ boardId, item }: { boardId: string; item: Item }): ReactNode {
  const { item: itemId, added, title, state, agent, unblocker, attempts, failureLine, bundle, since, costUsd } = item;
  const href = hrefWithParams({ item: itemId, added: String(added) });
  const tags = [unblocker && 'unblocker', agent, bundle && `bundle ${bundle}`].filter(Boolean);
  return (
    <li>
      <small>
        #{itemId} · <TimeAgo time={since} />
        {costUsd !== undefined && ` · ${formatUsd(costUsd)}`}
      </small>
      <a className="title" href={href}>
        {title}
      </a>
      <div>
        {tags.map((tag, index) => (
          <span key={index} className="tag">
            {tag}
          </span>
        ))}
      </div>
      {attempts > 0 && state !== 'merged' && (
        <a className="failure bad" href={href}>
          <strong>{formatCount(attempts, 'failed attempt')}</strong>
          <span className="clamp">
            <Prose>{failureLine ?? ''}</Prose>
          </span>
        </a>
      )}
      {state === 'parked' && (
        <CommandButton requires="board.unpark" onPress={() => client.boards.unpark(boardId, { item: itemId })}>
          Unpark
        </CommandButton>
      )}
    </li>
  );
}
