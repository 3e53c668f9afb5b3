import type { ReactNode } from 'react';
import type { RunSummary } from 'wakeline/browser';
import { useEntityList, type PartialList } from '../api/use-entity-list.js';
import { hrefTo } from '../routing/navigation.js';
import { useRoute } from '../routing/route.js';
import { EmptyState } from '../ui/empty-state.js';
import { SelectFilter, TextFilter } from '../ui/filters.js';
import { IfPermitted } from '../ui/if-permitted.js';
import { PageHead } from '../ui/page-head.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { RunTable } from './run-table.js';
import { RunTabs } from './tabs.js';

const OPEN_STATES = ['queued', 'running', 'waiting'];
const OUTCOMES = ['succeeded', 'failed', 'cancelled'];

/**
 * A table of runs, with filters.
 * The filter "State" takes either the state of an open run, or the outcome of an ended run.
 */
export function RunListPage(): ReactNode {
  // `rcId` names the release or change that a run is part of.
  const { state, agent, blueprint, workflow, pool, rcId, at } = useRoute().params;
  // The server filters by a run's present state, which says nothing of its past state.
  // So in the past only the table filters.
  const stateFilter = at ? {} : queryFilterOf(state);
  const query = useEntityList<RunSummary>('run', { agent, blueprint, workflow, pool, rcId, ...stateFilter });
  const isFiltered = Boolean(state ?? agent ?? blueprint ?? workflow ?? pool ?? rcId);

  return (
    <>
      <PageHead title="Runs" afterTitle={<RunTabs />}>
        <IfPermitted requires="run.start">
          <a className="button" href={hrefTo('runs', { view: 'new' })}>
            Start a run
          </a>
        </IfPermitted>
      </PageHead>
      <div className="filters">
        <SelectFilter param="state" label="State" options={[...OPEN_STATES, ...OUTCOMES]} />
        <TextFilter param="agent" label="Agent id" />
        <TextFilter param="blueprint" label="Blueprint id" />
        <TextFilter param="workflow" label="Workflow" />
        <TextFilter param="pool" label="Pool" />
        <TextFilter param="rcId" label="Release" />
      </div>
      <div className="card">
        <WhenLoaded query={query}>
          {(list) => <FilteredRuns list={list} state={state} isFiltered={isFiltered} />}
        </WhenLoaded>
      </div>
    </>
  );
}

function queryFilterOf(stateOrOutcome: string | undefined): object {
  if (!stateOrOutcome) return {};
  return OUTCOMES.includes(stateOrOutcome) ? { outcome: stateOrOutcome } : { state: stateOrOutcome };
}

interface FilteredRunsProps {
  list: PartialList<RunSummary>;
  /** Only runs with this state or outcome are shown. */
  state: string | undefined;
  isFiltered: boolean;
}

function FilteredRuns({ list: { items, hasMore }, state, isFiltered }: FilteredRunsProps): ReactNode {
  if (items.length === 0 && !isFiltered) {
    return (
      <EmptyState cliCommand="wakeline run FILE.yaml">There are no runs yet. Start one from a blueprint:</EmptyState>
    );
  }

  const runs = state ? items.filter((run) => state === (run.outcome ?? run.state)) : items;
  if (runs.length === 0 && !hasMore) return <EmptyState>No run matches. An id must be given whole.</EmptyState>;
  return <RunTable label="Runs" runs={runs} hasMore={hasMore} />;
}
