import type { ReactNode } from 'react';
import { useRoute } from '../routing/route.js';
import { CreateSchedulePage, EditSchedulePage } from './form-pages.js';
import { ScheduleListPage } from './list-page.js';
import { SchedulePage } from './page.js';

/** Chooses the page for an address under `#/schedules`. */
export function SchedulesSection(): ReactNode {
  const { id, params } = useRoute();
  if (id) return params.view === 'edit' ? <EditSchedulePage key={id} id={id} /> : <SchedulePage key={id} id={id} />;
  return params.view === 'new' ? <CreateSchedulePage /> : <ScheduleListPage />;
}
