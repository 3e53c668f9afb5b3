// Chooses the pages for the addresses under `#/calls`, `#/budgets` and `#/prices`.
// Budgets and prices are listed on the Spend page, so their own pages are only their forms.

import type { ReactNode } from 'react';
import { useRoute } from '../routing/route.js';
import { BudgetFormPage } from './budgets/form.js';
import { CallListPage } from './calls/list-page.js';
import { CallPage } from './calls/page.js';
import { SpendPage } from './page.js';
import { PriceFormPage } from './prices/form.js';

export function CallsSection(): ReactNode {
  const { id } = useRoute();
  return id ? <CallPage key={id} id={id} /> : <CallListPage />;
}

export function BudgetsSection(): ReactNode {
  const { id, params } = useRoute();
  return id || params.view === 'new' ? <BudgetFormPage key={id} id={id} /> : <SpendPage />;
}

export function PricesSection(): ReactNode {
  const { id, params } = useRoute();
  return id || params.view === 'new' ? <PriceFormPage key={id} id={id} /> : <SpendPage />;
}
