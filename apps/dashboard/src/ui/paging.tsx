import { useState, type ReactNode } from 'react';
import { number } from './format.js';

const PAGE = 20;

interface ShowMoreProps {
  shown: number;
  /** Left out where only the server knows how many there are. */
  total?: number | undefined;
  onClick: () => void;
}

/** The end of a list that has more than it shows. */
export function ShowMore({ shown, total, onClick }: ShowMoreProps): ReactNode {
  return (
    <p className="show-more">
      <small>{total === undefined ? `${number(shown)} shown` : `${number(shown)} of ${number(total)} shown`}</small>
      <button type="button" onClick={onClick}>
        Show more
      </button>
    </p>
  );
}

interface PagedProps<Item> {
  items: readonly Item[];
  /** How many are shown at first. Each press of "Show more" doubles the number. */
  first?: number;
  children: (shown: Item[]) => ReactNode;
}

/** The first of a list that the page holds whole, and a way to the rest. */
export function Paged<Item>({ items, first = PAGE, children }: PagedProps<Item>): ReactNode {
  const [count, setCount] = useState(first);
  return (
    <>
      {children(items.slice(0, count))}
      {items.length > count && <ShowMore shown={count} total={items.length} onClick={() => setCount(count * 2)} />}
    </>
  );
}
