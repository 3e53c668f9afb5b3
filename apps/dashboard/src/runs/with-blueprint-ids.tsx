import type { ReactNode } from 'react';
import { readAll, type BlueprintSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { EmptyState } from '../ui/empty-state.js';
import { WhenLoaded } from '../ui/when-loaded.js';

/** Renders a form that needs the published blueprints' ids. If there are none, it says how to publish a blueprint. */
export function WithBlueprintIds({ children }: { children: (blueprintIds: string[]) => ReactNode }): ReactNode {
  const query = useLiveQuery({ kind: 'blueprint' }, [], (freshness) =>
    readAll<BlueprintSummary>(client, 'blueprint', 'list', freshness),
  );
  return (
    <WhenLoaded query={query}>
      {({ items: blueprints }) => {
        if (blueprints.length > 0) return children(blueprints.map(({ id }) => id));
        return (
          <div className="card">
            <EmptyState cliCommand="wakeline blueprint publish FILE.yaml">No blueprint is published yet:</EmptyState>
          </div>
        );
      }}
    </WhenLoaded>
  );
}
