import type { ReactNode } from 'react';
import { useMayCommand } from '../api/permissions.js';
import { EmptyState } from '../ui/empty-state.js';
import { PageHead } from '../ui/page-head.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { StartRunForm } from './start-form.js';
import { useRun } from './use-run.js';
import { WithBlueprintIds } from './with-blueprint-ids.js';

/**
 * The page that starts a run of a published blueprint.
 * With `earlierRunId`, its form is filled in to run that run again.
 */
export function StartRunPage({ earlierRunId }: { earlierRunId: string | undefined }): ReactNode {
  const mayStart = useMayCommand('run.start');
  const title = earlierRunId ? `Run ${earlierRunId} again` : 'Start a run';
  const form = earlierRunId ? <RerunFormLoader earlierRunId={earlierRunId} /> : <NewRunFormLoader />;
  return (
    <>
      <PageHead title={title} parent={{ name: 'Runs', path: 'runs' }} />
      {mayStart ? form : <EmptyState>Your role can't start runs.</EmptyState>}
    </>
  );
}

function NewRunFormLoader(): ReactNode {
  return <WithBlueprintIds>{(blueprintIds) => <StartRunForm blueprintIds={blueprintIds} />}</WithBlueprintIds>;
}

function RerunFormLoader({ earlierRunId }: { earlierRunId: string }): ReactNode {
  const query = useRun(earlierRunId);
  return (
    <WhenLoaded query={query}>
      {(record) => {
        if (record.currentBlueprint) {
          return <StartRunForm blueprintIds={[record.run.blueprint.id]} earlierRun={record} />;
        }
        if (!record.run.outcome) return <EmptyState>It has not ended yet.</EmptyState>;
        // The run has ended, and its blueprint is still loading.
        return null;
      }}
    </WhenLoaded>
  );
}
