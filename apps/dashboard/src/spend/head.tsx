import type { ReactNode } from 'react';
import { hrefTo, setParams } from '../routing/navigation.js';
import { useRoute } from '../routing/route.js';
import { capitalize } from '../ui/format.js';
import { PageHead } from '../ui/page-head.js';
import { PERIOD_LABELS, usePeriod } from './period.js';

/** The heading of the two pages that share the main menu's entry "Spend", with the choice of a period. */
export function SpendHead({ path, children }: { path: 'spend' | 'calls'; children?: ReactNode }): ReactNode {
  const { params } = useRoute();
  const period = usePeriod();
  const tabs = (
    <nav className="tabs" aria-label="Spend and calls">
      {['spend', 'calls'].map((tab) => (
        <a key={tab} href={hrefTo(tab, { period: params.period })} aria-current={tab === path && 'page'}>
          {capitalize(tab)}
        </a>
      ))}
    </nav>
  );
  const choosePeriod = (chosen: string): void => setParams({ period: chosen, day: undefined, shown: undefined });

  return (
    <PageHead title={capitalize(path)} afterTitle={tabs}>
      <select aria-label="Period" value={period} onChange={({ target }) => choosePeriod(target.value)}>
        {Object.entries(PERIOD_LABELS).map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
      {children}
    </PageHead>
  );
}
