import type { ReactNode } from 'react';
import { useMayCommand } from '../api/permissions.js';
import { hrefTo } from '../routing/navigation.js';
import { useRoute } from '../routing/route.js';
import { EmptyState } from '../ui/empty-state.js';
import { PageHead } from '../ui/page-head.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { StartRunForm } from './start-form.js';
import { StartWorkflowForm } from './start-workflow-form.js';
import { useBlueprintIds } from './use-blueprint-ids.js';
import { useRun } from './use-run.js';

/**
 * The page that starts a run of a published blueprint, or of a workflow.
 * With `earlierRunId`, its form is filled in to run that run again.
 */
export function StartRunPage({ earlierRunId }: { earlierRunId: string | undefined }): ReactNode {
  const mayStart = useMayCommand('run.start');
  const title = earlierRunId ? `Run ${earlierRunId} again` : 'Start a run';
  const form = earlierRunId ? <RerunFormLoader earlierRunId={earlierRunId} /> : <NewRunForms />;
  return (
    <>
      <PageHead title={title} parent={{ name: 'Runs', path: 'runs' }} />
      {mayStart ? form : <EmptyState>Your role can't start runs.</EmptyState>}
    </>
  );
}

function NewRunForms(): ReactNode {
  const isWorkflow = useRoute().params.of === 'workflow';
  return (
    <>
      <nav className="tabs" aria-label="What to run">
        <a href={hrefTo('runs', { view: 'new' })} aria-current={!isWorkflow && 'page'}>
          A blueprint
        </a>
        <a href={hrefTo('runs', { view: 'new', of: 'workflow' })} aria-current={isWorkflow && 'page'}>
          A workflow
        </a>
      </nav>
      {isWorkflow ? <StartWorkflowForm /> : <BlueprintFormLoader />}
    </>
  );
}

function BlueprintFormLoader(): ReactNode {
  const query = useBlueprintIds();
  return (
    <WhenLoaded query={query}>
      {(blueprintIds) => {
        if (blueprintIds.length > 0) return <StartRunForm blueprintIds={blueprintIds} />;
        return (
          <div className="card">
            <EmptyState cliCommand="wakeline blueprint publish FILE.yaml">No blueprint is published yet:</EmptyState>
          </div>
        );
      }}
    </WhenLoaded>
  );
}

function RerunFormLoader({ earlierRunId }: { earlierRunId: string }): ReactNode {
  const query = useRun(earlierRunId);
  return (
    <WhenLoaded query={query}>
      {(record) => {
        if (!record.run.blueprint) return <StartWorkflowForm earlierRun={record} />;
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
