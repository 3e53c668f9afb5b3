import type { Api } from './api.js';
import { CANCELLED, type Report } from './hosted-forge.js';

const ACTIONS_APP = 'github-actions';
const PASSING = ['success', 'neutral', 'skipped'];
/** These conclusions wait for a person, and say nothing against the commit. */
const STALLED: Record<string, string> = {
  cancelled: CANCELLED,
  stale: 'went stale, and must be run again',
  action_required: "needs a person's action",
};

interface Status {
  context: string;
  state: string;
  description: string | null;
  target_url: string | null;
}

interface CheckRun {
  id: number;
  name: string;
  app: { id: number; slug?: string } | null;
  check_suite: { id: number } | null;
  conclusion: string | null;
  html_url: string | null;
  output: { title: string | null; summary: string | null };
}

interface WorkflowRun {
  workflow_id: number;
  check_suite_id?: number;
}

/** A commit's statuses, and those of its check runs that count. */
export async function reportsOn(api: Api, commit: string): Promise<Report[]> {
  const path = `/commits/${encodeURIComponent(commit)}`;
  const statuses = await api.list(`${path}/status`, {}, { itemsOf: (page: { statuses: Status[] }) => page.statuses });
  const runs = await api.list(
    `${path}/check-runs`,
    { filter: 'latest' },
    { itemsOf: (page: { check_runs: CheckRun[] }) => page.check_runs },
  );
  return [
    ...statuses.map(({ context, state, description, target_url }) => ({
      name: context,
      ...outcomeOf(state),
      summary: description,
      link: target_url,
    })),
    ...(await countedRuns(api, commit, runs)).map(({ name, conclusion, output, html_url }) => ({
      name,
      ...outcomeOf(conclusion),
      summary: [output.title, output.summary].filter(Boolean).join('\n'),
      link: html_url,
    })),
  ];
}

function outcomeOf(word: string | null): Pick<Report, 'state' | 'stalled'> {
  if (word === null || word === 'pending') return { state: 'pending' };
  if (PASSING.includes(word)) return { state: 'passed' };
  const stalled = STALLED[word];
  return stalled ? { state: 'pending', stalled } : { state: 'failed' };
}

/**
 * The newest run of each app, workflow and name. `filter=latest` leaves out older runs only within one check suite, and
 * each run of a workflow has a suite of its own.
 */
async function countedRuns(api: Api, commit: string, runs: CheckRun[]): Promise<CheckRun[]> {
  const newest = newestRuns(runs, () => undefined);
  // Workflows cost another request and another permission, so they are read only if they could change the result.
  const isInDoubt = (run: CheckRun): boolean =>
    run.app?.slug === ACTIONS_APP && outcomeOf(run.conclusion).state !== 'passed' && !newest.includes(run);
  if (!runs.some(isInDoubt)) return newest;
  const workflowRuns = await api.list(
    '/actions/runs',
    { head_sha: commit },
    { itemsOf: (page: { workflow_runs: WorkflowRun[] }) => page.workflow_runs },
  );
  const workflows = new Map(workflowRuns.map((run) => [run.check_suite_id, `workflow ${run.workflow_id}`]));
  return newestRuns(runs, ({ app, check_suite: suite }) => {
    if (app?.slug !== ACTIONS_APP) return undefined;
    // A run whose workflow is unknown must not be hidden by another workflow's.
    return workflows.get(suite?.id) ?? `suite ${suite?.id}`;
  });
}

function newestRuns(runs: CheckRun[], workflowOf: (run: CheckRun) => string | undefined): CheckRun[] {
  const oldestFirst = runs.toSorted((a, b) => a.id - b.id);
  return [
    ...new Map(oldestFirst.map((run) => [JSON.stringify([run.app?.id, workflowOf(run), run.name]), run])).values(),
  ];
}
