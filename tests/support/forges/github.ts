import { pathToFileURL } from 'node:url';
import { GraphQl } from './github-graphql.js';
import { OpenApi } from './github-openapi.js';
import { NAME, OWNER } from './github-operations.js';
import { isPull, Repository, type CheckRun, type Entry, type Pull } from './github-repository.js';
import { GitHubServer, type Fault, type Logged } from './github-server.js';
import type { Reviewer, World, WorldIssue, WorldOptions, WorldPull, Worlds } from './world.js';

export { assertConforms } from './github-server.js';

export interface GitHubWorld extends World {
  /** Every request so far. What people and CI do makes none. */
  readonly requests: Logged[];
  /** Fails the next requests that match. It returns a function that ends the fault. */
  inject(fault: Fault): () => void;
  /** It replaces the commit's run of that name in the same check suite. */
  setCheckRun(commit: string, run: CheckRun): Promise<void>;
  /** From here on, pull requests merge only through a queue. */
  requireMergeQueue(): Promise<void>;
  /** The pull requests in the merge queue, each with the commit that the queue checks. */
  mergeQueue(): Promise<{ number: number; commit: string }[]>;
  /** Takes a pull request out of the merge queue, and with `merged` merges it. */
  dequeue(number: number, reason: Parameters<Repository['dequeue']>[1]): Promise<void>;
  /** Someone else's pull request, from a branch that has been pushed. */
  openPull(pull: { branch: string; title: string; body?: string; labels?: string[] }): Promise<number>;
  transferIssue(number: number): Promise<void>;
}

/** With `enterprise`, the API is under /api/v3. */
type Options = WorldOptions & { enterprise?: boolean };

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

function worldOf(repository: Repository, server: GitHubServer, url: string): GitHubWorld {
  const look = <T>(action: () => T): Promise<T> =>
    new Promise((resolve) => {
      repository.followPushes();
      resolve(action());
    });
  const act = async (action: () => unknown): Promise<void> => void (await look(action));
  const review = (number: number, state: string, by: Reviewer = 'maintainer'): Promise<void> =>
    act(() => repository.pull(number).reviews.push({ by, state, commit: repository.pull(number).head }));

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
      const { open, labels } = await look(() => issueOf(repository.entry(number)));
      return { open, labels };
    },
    issues: () => look(() => repository.entries.filter((entry) => !isPull(entry) && !entry.gone).map(issueOf)),
    closeIssue: (number) => act(() => (repository.entry(number).open = false)),
    reopenIssue: (number) => act(() => (repository.entry(number).open = true)),
    deleteIssue: (number) => act(() => (repository.entry(number).gone = 410)),
    transferIssue: (number) => act(() => (repository.entry(number).gone = 301)),
    label: (number, name) => act(() => repository.entry(number).labels.add(name)),
    unlabel: (number, name) => act(() => repository.entry(number).labels.delete(name)),

    pulls: () => look(() => repository.pulls.map(pullOf)),
    openPull: ({ branch, title, body, labels }) =>
      look(() => {
        const pull = repository.openPull(branch, repository.defaultBranch, title, body);
        pull.labels = new Set(labels);
        return pull.number;
      }),
    approve: (number, by) => review(number, 'APPROVED', by),
    requestChanges: (number, by) => review(number, 'CHANGES_REQUESTED', by),
    dismissReview: (number) =>
      act(() => {
        const latest = repository.pull(number).reviews.at(-1);
        if (!latest) throw new Error(`Pull request ${number} has no review.`);
        latest.state = 'DISMISSED';
      }),
    setStatus: (commit, state, text = '', name = 'ci') =>
      act(() => repository.statuses.push({ commit, name, state, text })),
    setCheckRun: (commit, run) => act(() => repository.addCheckRun(commit, run)),
    requireMergeQueue: () => act(() => (repository.hasMergeQueue = true)),
    mergeQueue: () =>
      look(() =>
        repository.pulls.flatMap(({ number, open, queueCommit: commit }) => (open && commit ? { number, commit } : [])),
      ),
    dequeue: (number, reason) => act(() => repository.dequeue(repository.pull(number), reason)),
    mergeByHand: (number) => act(() => repository.merge(repository.pull(number), 'merge')),
    closePull: (number) => act(() => (repository.pull(number).open = false)),
    allowMerges: (methods) => act(() => (repository.methods = methods)),

    requests: server.requests,
    inject(fault) {
      const own = { ...fault };
      server.faults.push(own);
      return () => void (own.times = 0);
    },
  };
}

function issueOf({ number, title, body, open, labels }: Entry): WorldIssue {
  return { number, title, body, open, labels: [...labels].sort() };
}

function pullOf({ number, branch, head, title, body, open, mergeCommit }: Pull): WorldPull {
  return { number, branch, head, title, body, state: mergeCommit ? 'merged' : open ? 'open' : 'closed' };
}
