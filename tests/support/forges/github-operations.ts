import { isPull, Refusal, type Entry, type Pull, type Repository } from './github-repository.js';
import type { MergeMethod } from './world.js';

export const [OWNER, NAME] = ['acme', 'widgets'];

/** A request that has passed the description's check. */
export interface Asked {
  repository: Repository;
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
  /** The page that was asked for. It also sets the Link header. */
  page: <T>(items: T[]) => T[];
}

/** By the description's operation ids. They give the fields that mean something, and the rest are filled with blanks. */
export const OPERATIONS: Record<string, (asked: Asked) => unknown> = {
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

  'issues/list-for-repo': ({ repository, query, page }) => page(listed(repository.entries, query)).map(issueOf),
  'issues/get': (asked) => issueOf(entryIn(asked)),
  'issues/create': ({ repository, body }) => issueOf(repository.openIssue(body.title, body.body, body.labels)),
  'issues/update': (asked) => issueOf(updated(entryIn(asked), asked)),
  'issues/add-labels': (asked) => {
    for (const name of asked.body.labels ?? []) entryIn(asked).labels.add(name);
    return labelsOf(entryIn(asked));
  },
  'issues/remove-label': (asked) => {
    if (!entryIn(asked).labels.delete(asked.values.name ?? '')) throw new Refusal(404, 'Label does not exist');
    return labelsOf(entryIn(asked));
  },

  'pulls/list': ({ repository, query, page }) => {
    // GitHub ignores a head that names no owner.
    const head = query.get('head');
    const pulls = repository.pulls.filter(({ branch }) => !head?.includes(':') || head === `${OWNER}:${branch}`);
    return page(listed(pulls, query)).map(briefPullOf);
  },
  'pulls/get': (asked) => pullOf(pullIn(asked)),
  'pulls/create': ({ repository, body }) => pullOf(repository.openPull(body.head, body.base, body.title, body.body)),
  'pulls/update': (asked) => pullOf(updated(pullIn(asked), asked)),
  'pulls/merge': (asked) => {
    const { repository, body } = asked;
    if (repository.hasMergeQueue)
      throw new Refusal(405, 'Repository rule violations found\n\nChanges must be made through the merge queue\n\n');
    return { sha: repository.merge(pullIn(asked), body.merge_method ?? 'merge', body.sha), merged: true };
  },
  'pulls/list-reviews': (asked) =>
    asked
      .page(pullIn(asked).reviews)
      .map(({ by, state, commit }) => ({ user: { login: by }, state, commit_id: commit })),

  'repos/get-combined-status-for-ref': ({ repository, values, page }) => {
    const latest = latestOn(values.ref, repository.statuses);
    const has = (wanted: string): boolean => latest.some(({ state }) => state === wanted);
    return {
      state: has('failure') ? 'failure' : has('pending') || latest.length === 0 ? 'pending' : 'success',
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

function entryIn({ repository, values }: Asked): Entry {
  return repository.entry(Number(values.issue_number));
}

function pullIn({ repository, values }: Asked): Pull {
  return repository.pull(Number(values.pull_number));
}

function updated<T extends Entry>(entry: T, { body }: Asked): T {
  if (body.state) entry.open = body.state === 'open';
  return entry;
}

function listed<T extends Entry>(entries: T[], query: URLSearchParams): T[] {
  const state = query.get('state') ?? 'open';
  const found = entries.filter((entry) => !entry.gone && (state === 'all' || entry.open === (state === 'open')));
  return query.get('direction') === 'asc' ? found : found.reverse();
}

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
