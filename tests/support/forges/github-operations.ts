import { isPull, Refusal, type Entry, type Pull, type Repository } from './github-repository.js';
import type { MergeMethod } from './world.js';

export const OWNER = 'acme';
export const NAME = 'widgets';

/** A request that has passed the check against GitHub's description. */
export interface OperationRequest {
  repository: Repository;
  /** The values of the path's parameters. */
  values: Record<string, string>;
  query: URLSearchParams;
  body: {
    title: string;
    body?: string;
    head: string;
    base: string;
    labels?: string[];
    state?: string;
    sha?: string;
    merge_method?: MergeMethod;
  };
  /** Returns the requested page of the items, and sets the Link header. */
  page: <T>(items: T[]) => T[];
}

/**
 * The mock GitHub's REST handlers, by the operation ids of GitHub's description. A handler returns only the fields that
 * matter, and the server fills the other required fields with blanks.
 */
export const OPERATIONS: Record<string, (request: OperationRequest) => unknown> = {
  'repos/get': ({ repository: { defaultBranch, methods } }) => ({
    full_name: `${OWNER}/${NAME}`,
    default_branch: defaultBranch,
    allow_merge_commit: methods.includes('merge'),
    allow_rebase_merge: methods.includes('rebase'),
    allow_squash_merge: methods.includes('squash'),
  }),
  'repos/get-collaborator-permission-level': ({ values }) => ({
    permission: values.username === 'maintainer' ? 'write' : 'read',
  }),

  'issues/list-for-repo': ({ repository, query, page }) => page(filterAndOrder(repository.entries, query)).map(issueOf),
  'issues/get': (request) => issueOf(entryIn(request)),
  'issues/create': ({ repository, body }) => issueOf(repository.openIssue(body.title, body.body, body.labels)),
  'issues/update': (request) => issueOf(applyUpdate(entryIn(request), request)),
  'issues/add-labels': (request) => {
    for (const name of request.body.labels ?? []) entryIn(request).labels.add(name);
    return labelsOf(entryIn(request));
  },
  'issues/remove-label': (request) => {
    if (!entryIn(request).labels.delete(request.values.name ?? '')) throw new Refusal(404, 'Label does not exist');
    return labelsOf(entryIn(request));
  },

  'pulls/list': ({ repository, query, page }) => {
    // GitHub ignores a head that names no owner.
    const head = query.get('head');
    const pulls = repository.pulls.filter(({ branch }) => !head?.includes(':') || head === `${OWNER}:${branch}`);
    return page(filterAndOrder(pulls, query)).map(briefPullOf);
  },
  'pulls/get': (request) => pullOf(pullIn(request)),
  'pulls/create': ({ repository, body }) => pullOf(repository.openPull(body.head, body.base, body.title, body.body)),
  'pulls/update': (request) => pullOf(applyUpdate(pullIn(request), request)),
  'pulls/merge': (request) => {
    const { repository, body } = request;
    if (repository.hasMergeQueue) {
      throw new Refusal(405, 'Repository rule violations found\n\nChanges must be made through the merge queue\n\n');
    }
    return { sha: repository.merge(pullIn(request), body.merge_method ?? 'merge', body.sha), merged: true };
  },
  'pulls/list-reviews': (request) =>
    request
      .page(pullIn(request).reviews)
      .map(({ by, state, commit }) => ({ user: { login: by }, state, commit_id: commit })),

  'repos/get-combined-status-for-ref': ({ repository, values, page }) => {
    const latest = latestOn(values.ref, repository.statuses);
    return {
      state: combinedStateOf(latest),
      total_count: latest.length,
      statuses: page(latest).map(({ name, state, text, commit }) => ({
        context: name,
        state,
        description: text,
        target_url: `https://ci.example.com/${commit}`,
      })),
    };
  },
  'checks/list-for-ref': ({ repository, values, query, page }) => {
    const all = repository.checkRuns.filter(({ commit }) => commit === values.ref);
    // A newer run hides an older one of its name only within one check suite.
    const inSuites = new Map(all.map((run) => [`${run.app} ${run.suite} ${run.name}`, run]));
    const latest = (query.get('filter') === 'all' ? all : [...inSuites.values()]).toSorted((a, b) => b.id - a.id);
    const apps = [...new Set(repository.checkRuns.map(({ app }) => app))];
    return {
      total_count: latest.length,
      check_runs: page(latest).map(({ id, name, app, suite, conclusion, summary }) => ({
        id,
        name,
        app: { id: apps.indexOf(app) + 1, slug: app },
        check_suite: { id: suite },
        status: conclusion ? 'completed' : 'in_progress',
        conclusion: conclusion ?? null,
        html_url: `https://ci.example.com/runs/${encodeURIComponent(name)}`,
        output: { summary: summary ?? null },
      })),
    };
  },
  'actions/list-workflow-runs-for-repo': ({ repository, query, page }) => {
    const jobs = repository.checkRuns.filter(
      ({ app, commit }) => app === 'github-actions' && commit === (query.get('head_sha') ?? commit),
    );
    const runs = [...new Map(jobs.map((job) => [job.suite, job])).values()].reverse();
    return {
      total_count: runs.length,
      workflow_runs: page(runs).map(({ suite, workflow, commit }) => ({
        check_suite_id: suite,
        workflow_id: workflow,
        head_sha: commit,
      })),
    };
  },
};

function entryIn({ repository, values }: OperationRequest): Entry {
  return repository.entry(Number(values.issue_number));
}

function pullIn({ repository, values }: OperationRequest): Pull {
  return repository.pull(Number(values.pull_number));
}

function applyUpdate<T extends Entry>(entry: T, { body }: OperationRequest): T {
  if (body.state) entry.open = body.state === 'open';
  return entry;
}

function filterAndOrder<T extends Entry>(entries: T[], query: URLSearchParams): T[] {
  const state = query.get('state') ?? 'open';
  const found = entries.filter((entry) => !entry.gone && (state === 'all' || entry.open === (state === 'open')));
  return query.get('direction') === 'asc' ? found : found.reverse();
}

function combinedStateOf(statuses: { state: string }[]): string {
  const states = statuses.map(({ state }) => state);
  if (states.includes('failure')) return 'failure';
  return states.includes('pending') || states.length === 0 ? 'pending' : 'success';
}

/** The latest report of each name on a commit. */
function latestOn<T extends { commit: string; name: string }>(commit: string | undefined, reports: T[]): T[] {
  return [...new Map(reports.filter((each) => each.commit === commit).map((each) => [each.name, each])).values()];
}

function labelsOf({ labels }: Entry): object[] {
  return [...labels].map((name) => ({ name }));
}

function fieldsOf(entry: Entry): object {
  const { number, title, body, open, assigned } = entry;
  const assignees = assigned ? [{ login: 'maintainer' }] : [];
  return { number, title, body: body || null, state: open ? 'open' : 'closed', labels: labelsOf(entry), assignees };
}

function issueOf(entry: Entry): object {
  return { ...fieldsOf(entry), ...(isPull(entry) && { pull_request: {} }) };
}

function briefPullOf(pull: Pull): object {
  const end = (ref: string): object => ({ ref, label: `${OWNER}:${ref}`, repo: { id: 1 } });
  return {
    ...fieldsOf(pull),
    head: { ...end(pull.branch), sha: pull.head },
    base: end(pull.base),
    merge_commit_sha: pull.mergeCommit ?? null,
  };
}

function pullOf(pull: Pull): object {
  return { ...briefPullOf(pull), merged: Boolean(pull.mergeCommit) };
}
