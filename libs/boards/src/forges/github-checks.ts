import type { ForgeApi } from './forge-api.js';
import { CANCELLED, type CheckReport } from './hosted-forge.js';

const ACTIONS_APP = 'github-actions';
const PASSING_CONCLUSIONS = ['success', 'neutral', 'skipped'];
/** These conclusions wait for a person, and say nothing against the commit. */
const STALL_REASON_BY_CONCLUSION: Record<string, string> = {
  cancelled: CANCELLED,
  stale: 'went stale, and must be run again',
  action_required: "needs a person's action",
};

interface CommitStatus {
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

/** Lists the results of CI on a commit, from both of GitHub's mechanisms: commit statuses and check runs. */
export async function listGitHubChecks(api: ForgeApi, commit: string): Promise<CheckReport[]> {
  const path = `/commits/${encodeURIComponent(commit)}`;
  const statuses = await api.list(
    `${path}/status`,
    {},
    { itemsOf: (page: { statuses: CommitStatus[] }) => page.statuses },
  );
  const runs = await api.list(
    `${path}/check-runs`,
    { filter: 'latest' },
    { itemsOf: (page: { check_runs: CheckRun[] }) => page.check_runs },
  );
  const currentRuns = await dropSupersededRuns(api, commit, runs);
  return [...statuses.map(reportOfStatus), ...currentRuns.map(reportOfRun)];
}

function reportOfStatus({ context, state, description, target_url }: CommitStatus): CheckReport {
  return { name: context, ...checkStateOf(state), summary: description, link: target_url };
}

function reportOfRun({ name, conclusion, output, html_url }: CheckRun): CheckReport {
  const summary = [output.title, output.summary].filter(Boolean).join('\n');
  return { name, ...checkStateOf(conclusion), summary, link: html_url };
}

/** `conclusion` is a status's state or a run's conclusion. A run that has not ended has none. */
function checkStateOf(conclusion: string | null): Pick<CheckReport, 'state' | 'stallReason'> {
  if (conclusion === null || conclusion === 'pending') return { state: 'pending' };
  if (PASSING_CONCLUSIONS.includes(conclusion)) return { state: 'passed' };
  const stallReason = STALL_REASON_BY_CONCLUSION[conclusion];
  return stallReason ? { state: 'pending', stallReason } : { state: 'failed' };
}

/**
 * Keeps only the newest run of each app, workflow and name. GitHub's `filter=latest` leaves out older runs only within
 * one check suite, and each run of a workflow has a suite of its own.
 */
async function dropSupersededRuns(api: ForgeApi, commit: string, runs: CheckRun[]): Promise<CheckRun[]> {
  // Workflows cost another request and another permission, so they are read only if they could change the result.
  // They could if a run that has not passed is hidden by a newer run of the same name, perhaps of another workflow.
  const newestByName = newestRunsOf(runs, () => undefined);
  const mayBeWronglyHidden = (run: CheckRun): boolean =>
    run.app?.slug === ACTIONS_APP && checkStateOf(run.conclusion).state !== 'passed' && !newestByName.includes(run);
  if (!runs.some(mayBeWronglyHidden)) return newestByName;

  const workflowRuns = await api.list(
    '/actions/runs',
    { head_sha: commit },
    { itemsOf: (page: { workflow_runs: WorkflowRun[] }) => page.workflow_runs },
  );
  const workflowBySuite = new Map(workflowRuns.map((run) => [run.check_suite_id, `workflow ${run.workflow_id}`]));
  return newestRunsOf(runs, ({ app, check_suite: suite }) => {
    if (app?.slug !== ACTIONS_APP) return undefined;
    // A run whose workflow is unknown must not be hidden by another workflow's run.
    return workflowBySuite.get(suite?.id) ?? `suite ${suite?.id}`;
  });
}

function newestRunsOf(runs: CheckRun[], workflowOf: (run: CheckRun) => string | undefined): CheckRun[] {
  const newestByKey = new Map<string, CheckRun>();
  for (const run of runs.toSorted((a, b) => a.id - b.id)) {
    newestByKey.set(JSON.stringify([run.app?.id, workflowOf(run), run.name]), run);
  }
  return [...newestByKey.values()];
}
