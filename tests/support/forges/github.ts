import { pathToFileURL } from 'node:url';
import { GraphQl } from './github-graphql.js';
import { OpenApi } from './github-openapi.js';
import { NAME, OWNER } from './github-operations.js';
import { isPull, Repository, type CheckRun, type Entry, type Pull } from './github-repository.js';
import { GitHubServer, type Fault, type LoggedRequest } from './github-server.js';
import type { Reviewer, World, WorldIssue, WorldOptions, WorldPull, Worlds } from './world.js';

export { assertConforms } from './github-server.js';

/** A `World` on the mock GitHub, with what only that forge has. */
export interface GitHubWorld extends World {
  /** Every API request so far. The methods of the world itself make none. */
  readonly requests: LoggedRequest[];
  /** Fails the next requests that match. Returns a function that ends the fault. */
  inject(fault: Fault): () => void;
  /** Adds a check run, which replaces the commit's run of that name in the same check suite. */
  setCheckRun(commit: string, run: CheckRun): Promise<void>;
  /** From here on, pull requests merge only through a queue. */
  requireMergeQueue(): Promise<void>;
  /** The pull requests in the merge queue, each with the commit that the queue checks. */
  mergeQueue(): Promise<{ number: number; commit: string }[]>;
  /** Takes a pull request out of the merge queue, and with `merged` merges it. */
  dequeue(number: number, reason: Parameters<Repository['dequeue']>[1]): Promise<void>;
  /** Opens someone else's pull request, from a branch that has been pushed. */
  openPull(pull: { branch: string; title: string; body?: string; labels?: string[] }): Promise<number>;
  transferIssue(number: number): Promise<void>;
}

/** With `enterprise`, the API is under /api/v3. */
type Options = WorldOptions & { enterprise?: boolean };

/** Prepares the mock GitHub. Each world is a new repository with a server of its own. */
export async function startGitHub(): Promise<Worlds<GitHubWorld, Options>> {
  const [openApi, graphQl] = await Promise.all([OpenApi.load(), GraphQl.load()]);
  return {
    async newWorld({ defaultBranch = 'main', enterprise = false } = {}) {
      const repository = new Repository(defaultBranch);
      const server = new GitHubServer(openApi, graphQl, repository, enterprise ? '/api/v3' : '');
      return worldOf(repository, server, await server.listen());
    },
  };
}

/** Implements `World` by changing the mock's state directly. */
function worldOf(repository: Repository, server: GitHubServer, url: string): GitHubWorld {
  const withCurrentState = <T>(action: () => T): Promise<T> =>
    new Promise((resolve) => {
      repository.followPushes();
      resolve(action());
    });
  const change = async (action: () => unknown): Promise<void> => {
    await withCurrentState(action);
  };
  const review = (number: number, state: string, by: Reviewer = 'maintainer'): Promise<void> =>
    change(() => repository.pull(number).reviews.push({ by, state, commit: repository.pull(number).head }));

  const access = { url, repository: `${OWNER}/${NAME}`, token: server.tokens.write };
  return {
    kind: 'github',
    access,
    readOnlyAccess: { ...access, token: server.tokens.read },
    defaultBranch: repository.defaultBranch,
    cloneUrl: pathToFileURL(repository.bareDir).href,
    bareDir: repository.bareDir,

    openIssue: ({ title, body, labels, assigned }) =>
      Promise.resolve(repository.openIssue(title, body, labels, assigned).number),
    async issue(number) {
      const { open, labels } = await withCurrentState(() => issueOf(repository.entry(number)));
      return { open, labels };
    },
    issues: () =>
      withCurrentState(() => repository.entries.filter((entry) => !isPull(entry) && !entry.gone).map(issueOf)),
    closeIssue: (number) =>
      change(() => {
        repository.entry(number).open = false;
      }),
    reopenIssue: (number) =>
      change(() => {
        repository.entry(number).open = true;
      }),
    deleteIssue: (number) =>
      change(() => {
        repository.entry(number).gone = 410;
      }),
    transferIssue: (number) =>
      change(() => {
        repository.entry(number).gone = 301;
      }),
    label: (number, name) => change(() => repository.entry(number).labels.add(name)),
    unlabel: (number, name) => change(() => repository.entry(number).labels.delete(name)),

    pulls: () => withCurrentState(() => repository.pulls.map(pullOf)),
    openPull: ({ branch, title, body, labels }) =>
      withCurrentState(() => {
        const pull = repository.openPull(branch, repository.defaultBranch, title, body);
        pull.labels = new Set(labels);
        return pull.number;
      }),
    approve: (number, by) => review(number, 'APPROVED', by),
    requestChanges: (number, by) => review(number, 'CHANGES_REQUESTED', by),
    dismissReview: (number) =>
      change(() => {
        const latest = repository.pull(number).reviews.at(-1);
        if (!latest) throw new Error(`Pull request ${number} has no review.`);
        latest.state = 'DISMISSED';
      }),
    setStatus: (commit, state, text = '', name = 'ci') =>
      change(() => repository.statuses.push({ commit, name, state, text })),
    setCheckRun: (commit, run) => change(() => repository.addCheckRun(commit, run)),
    requireMergeQueue: () =>
      change(() => {
        repository.hasMergeQueue = true;
      }),
    mergeQueue: () =>
      withCurrentState(() =>
        repository.pulls.flatMap(({ number, open, queueCommit: commit }) => (open && commit ? { number, commit } : [])),
      ),
    dequeue: (number, reason) => change(() => repository.dequeue(repository.pull(number), reason)),
    mergeByHand: (number) => change(() => repository.merge(repository.pull(number), 'merge')),
    closePull: (number) =>
      change(() => {
        repository.pull(number).open = false;
      }),
    allowMerges: (methods) =>
      change(() => {
        repository.methods = methods;
      }),

    requests: server.requests,
    inject(fault) {
      const own = { ...fault };
      server.faults.push(own);
      return () => {
        own.times = 0;
      };
    },
  };
}

function issueOf({ number, title, body, open, labels }: Entry): WorldIssue {
  return { number, title, body, open, labels: [...labels].sort() };
}

function pullOf({ number, branch, head, title, body, open, mergeCommit }: Pull): WorldPull {
  const unmergedState = open ? 'open' : 'closed';
  return { number, branch, head, title, body, state: mergeCommit ? 'merged' : unmergedState };
}
