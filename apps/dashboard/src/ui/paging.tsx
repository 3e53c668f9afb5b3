// The "Show more" button at the end of a long list.

import { useState, type ReactNode } from 'react';
import { LIST_PAGE_SIZE, useListLength } from '../api/use-entity-list.js';
import { setParams } from '../routing/navigation.js';
import { formatNumber } from './format.js';

const DEFAULT_INITIAL_COUNT = 20;

interface ShowMoreProps {
  shownCount: number;
  /** Left out where only the server knows how many items there are. */
  totalCount?: number | undefined;
  onClick: () => void;
}

/** Says how much of a list is shown, and has a button for more. */
export function ShowMore({ shownCount, totalCount, onClick }: ShowMoreProps): ReactNode {
  const ofTotal = totalCount === undefined ? '' : ` of ${formatNumber(totalCount)}`;
  return (
    <p className="show-more">
      <small>{`${formatNumber(shownCount)}${ofTotal} shown`}</small>
      <button type="button" onClick={onClick}>
        Show more
      </button>
    </p>
  );
}

/**
 * "Show more" for a list from `useEntityList`. It raises `shown` in the address, so that the list reads another page.
 */
export function ShowMoreEntities(): ReactNode {
  const shownCount = useListLength();
  return <ShowMore shownCount={shownCount} onClick={() => setParams({ shown: String(shownCount + LIST_PAGE_SIZE) })} />;
}

interface PagedProps<Item> {
  items: readonly Item[];
  initialCount?: number;
  children: (shownItems: Item[]) => ReactNode;
}

/**
 * Renders the start of a list that is already loaded in full. Each press of "Show more" doubles the number of items.
 */
export function Paged<Item>({ items, initialCount = DEFAULT_INITIAL_COUNT, children }: PagedProps<Item>): ReactNode {
  const [count, setCount] = useState(initialCount);
  return (
    <>
      {children(items.slice(0, count))}
      {items.length > count && (
        <ShowMore shownCount={count} totalCount={items.length} onClick={() => setCount(count * 2)} />
      )}
    </>
  );
}
