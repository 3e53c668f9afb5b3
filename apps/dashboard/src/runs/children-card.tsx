import type { ReactNode } from 'react';
import type { RunSummary } from 'wakeline/browser';
import { useEntityList } from '../api/use-entity-list.js';
import { Card } from '../ui/card.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { RunTable } from './run-table.js';

/** The runs that a run has started as its children, the newest first. */
export function ChildrenCard({ runId }: { runId: string }): ReactNode {
  const query = useEntityList<RunSummary>('run', { parent: runId });
  return (
    <Card title="Children">
      <WhenLoaded query={query}>
        {({ items, hasMore }) => <RunTable label="The run's children" runs={items} hasMore={hasMore} />}
      </WhenLoaded>
    </Card>
  );
}
