import type { ReactNode } from 'react';
import { useRoute } from '../routing/route.js';
import { RunListPage } from './list-page.js';
import { RunPage } from './page.js';
import { StartRunPage } from './start-page.js';

/** Chooses the page for an address under `#/runs`. */
export function RunsSection(): ReactNode {
  const { id, params } = useRoute();
  if (id) return <RunPage key={id} id={id} />;
  // `like` is the id of an earlier run, whose settings fill the form.
  if (params.view === 'new') return <StartRunPage key={params.like} earlierRunId={params.like} />;
  return <RunListPage />;
}
