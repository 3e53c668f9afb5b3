import type { ReactNode } from 'react';
import { formatUsd } from 'wakeline/browser';
import { formatCount, formatNumber } from '../ui/format.js';
import { hrefToAllCalls, type CallFilter } from './calls/filter.js';
import type { Total } from './total.js';

/** What some calls have cost in all, with a link to those calls. */
export function TotalLink({ total, filter }: { total: Total; filter: CallFilter }): ReactNode {
  const { costUsd, calls, unpricedCalls, unconfirmedUsd } = total;
  if (calls === 0) return <span className="muted">No model calls</span>;
  return (
    <span>
      <strong>{formatUsd(costUsd)}</strong> for <a href={hrefToAllCalls(filter)}>{formatCount(calls, 'model call')}</a>
      {unpricedCalls > 0 && <span className="muted">, {formatNumber(unpricedCalls)} with no price</span>}
      {unconfirmedUsd > 0 && <span className="muted">, and {formatUsd(unconfirmedUsd)} unconfirmed</span>}
    </span>
  );
}
