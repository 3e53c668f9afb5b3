import type { ReactNode } from 'react';
import { formatNumber } from './format.js';

interface PagerProps {
  /** The index of the first item that is shown. */
  start: number;
  pageSize: number;
  totalCount: number;
  onMove: (start: number) => void;
}

/** Moves through a list that is too long ever to be rendered whole. */
export function Pager({ start, pageSize, totalCount, onMove }: PagerProps): ReactNode {
  if (totalCount <= pageSize) return null;

  const end = Math.min(start + pageSize, totalCount);
  const lastStart = Math.floor((totalCount - 1) / pageSize) * pageSize;
  const startByLabel = {
    First: 0,
    Previous: Math.max(0, start - pageSize),
    Next: Math.min(lastStart, start + pageSize),
    Last: lastStart,
  };
  return (
    <div className="actions">
      <small role="status">{`${formatNumber(start + 1)} to ${formatNumber(end)} of ${formatNumber(totalCount)}`}</small>
      {Object.entries(startByLabel).map(([label, target]) => (
        // A button with `disabled` would lose the keyboard's focus at the end of the list.
        <button key={label} type="button" aria-disabled={target === start} onClick={() => onMove(target)}>
          {label}
        </button>
      ))}
    </div>
  );
}
