import type { ReactNode } from 'react';
import { formatUsd, type BudgetStatus } from 'wakeline/browser';
import { client } from '../../api/client.js';
import { useLiveQuery } from '../../api/use-live-query.js';
import { useIsPast } from '../../routing/moment.js';
import { Badge } from '../../ui/badge.js';
import { Card } from '../../ui/card.js';
import { EmptyState } from '../../ui/empty-state.js';
import { Paged } from '../../ui/paging.js';
import type { Tone } from '../../ui/tone.js';
import { WhenLoaded } from '../../ui/when-loaded.js';
import { NewTermsButton, TermsButtons } from '../terms-buttons.js';
import { describeCoverage, describeUse } from './describe.js';
import { NEW_PERIOD_POLL_MS, readBudgets } from './read-budgets.js';

const TONES: Record<BudgetStatus['state'], Tone> = { ok: 'good', near: 'attention', reached: 'bad', removed: 'ended' };

/** Each budget with what is used of it in its own present period, whichever period the page shows. */
export function BudgetsCard(): ReactNode {
  const isPast = useIsPast();
  return (
    <Card title="Budgets" actions={<NewTermsButton kind="budget" />}>
      {isPast ? <p className="padded muted">Budgets are shown only in the present.</p> : <BudgetList />}
    </Card>
  );
}

function BudgetList(): ReactNode {
  // A budget's sums are in an account. Only an admin gets the events of accounts, so calls are watched too.
  const query = useLiveQuery({ kind: ['budget', 'account', 'call'], pollMs: NEW_PERIOD_POLL_MS }, [], readBudgets);
  return (
    <WhenLoaded query={query}>
      {(budgets) => {
        if (budgets.length === 0) return <NoBudgets />;
        return (
          <Paged items={budgets}>
            {(shownBudgets) => (
              <ul className="rows terms">
                {shownBudgets.map((budget) => (
                  <BudgetRow key={budget.id} budget={budget} />
                ))}
              </ul>
            )}
          </Paged>
        );
      }}
    </WhenLoaded>
  );
}

function NoBudgets(): ReactNode {
  return (
    <EmptyState cliCommand="wakeline budget set all --usd 500 --per month">
      There are no budgets. An admin can put a hard cap on what calls may cost:
    </EmptyState>
  );
}

function BudgetRow({ budget }: { budget: BudgetStatus }): ReactNode {
  const { id, state, usedPercent, heldUsd, unconfirmedUsd } = budget;
  return (
    <li>
      <div className="row-head">
        <strong>{id}</strong>
        <Badge state={state} tone={TONES[state]} />
        <TermsButtons
          kind="budget"
          id={id}
          consequence="It will no longer limit any call."
          onDelete={() => client.budgets.delete(id)}
        />
      </div>
      <BudgetMeter budget={budget} />
      <p className="budget-use">
        <span>{describeUse(budget)}</span> <span className="numeric muted">{usedPercent}%</span>
      </p>
      <p className="detail">For {describeCoverage(budget)}</p>
      {heldUsd > 0 && <p className="detail">{formatUsd(heldUsd)} more is held for calls that are under way</p>}
      {unconfirmedUsd > 0 && <p className="detail">{formatUsd(unconfirmedUsd)} of what is used is unconfirmed</p>}
    </li>
  );
}

/** A solid bar for what is used, and a striped bar for what is held. The row's text has the same figures. */
function BudgetMeter({ budget: { state, usd, usedPercent, heldUsd } }: { budget: BudgetStatus }): ReactNode {
  const usedWidth = Math.min(usedPercent, 100);
  const heldWidth = usd ? Math.min((100 * heldUsd) / usd, 100 - usedWidth) : 0;
  return (
    <div className={`budget-meter ${TONES[state]}`} aria-hidden="true">
      <i style={{ width: `${usedWidth}%` }} />
      <i className="held" style={{ width: `${heldWidth}%` }} />
    </div>
  );
}
