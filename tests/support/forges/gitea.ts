import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../until.js';
import { GiteaServer, MAINTAINER } from './gitea-server.js';
import { git } from './tools.js';
import type { Reviewer, World, WorldIssue, WorldPull, Worlds } from './world.js';

const BOT = 'bot';

interface Label {
  id: number;
  name: string;
}

interface IssueData {
  number: number;
  title: string;
  body: string;
  state: 'open' | 'closed';
  labels: Label[];
}

interface PullData extends IssueData {
  merged: boolean;
  head: { label: string; sha: string };
}

/** Starts a real Gitea, on which each world is a new repository. Call it once in a test file. */
export async function startGitea(): Promise<Worlds> {
  const server = await GiteaServer.start();
  for (const user of [BOT, 'reader']) await server.addUser(user);
  const tokens = {
    write: await server.newToken(BOT, ['write:repository', 'write:issue']),
    read: await server.newToken(BOT, ['read:repository', 'read:issue']),
  };
  let count = 0;
  return {
    async newWorld({ defaultBranch = 'main' } = {}) {
      const name = `repo-${++count}`;
      const settings = { name, private: true, auto_init: true, readme: 'Default', default_branch: defaultBranch };
      await server.call('POST', '/user/repos', settings);
      const repository = `${MAINTAINER}/${name}`;
      // Each hook starts Gitea's program again on every push, which is slow, and this hook only guards refs/pull.
      rmSync(join(server.repositories, `${repository}.git`, 'hooks', 'update'));
      await server.call('PUT', `/repos/${repository}/collaborators/${BOT}`, { permission: 'write' });
      await server.call('PUT', `/repos/${repository}/collaborators/reader`, { permission: 'read' });
      return worldOf(server, repository, defaultBranch, tokens);
    },
  };
}

/** Implements `World` with calls to Gitea's API. */
function worldOf(
  server: GiteaServer,
  repository: string,
  defaultBranch: string,
  tokens: { write: string; read: string },
): World {
  const root = `/repos/${repository}`;
  const bareDir = join(server.repositories, `${repository}.git`);
  const get = <T>(path: string): Promise<T> => server.call('GET', root + path);
  const send = async (method: string, path: string, body?: object, as?: string): Promise<void> => {
    await server.call(method, root + path, body, as);
  };

  // Labels are looked up one at a time. Otherwise issues that are opened at once would each create the same label.
  let labelling: Promise<unknown> = Promise.resolve();
  const labelId = (name: string): Promise<number> => {
    const find = async (): Promise<number> => {
      const known = (await server.list<Label>(`${root}/labels`)).find((label) => label.name === name);
      return (known ?? (await server.call<Label>('POST', `${root}/labels`, { name, color: '#00aabb' }))).id;
    };
    const id = labelling.then(find, find);
    labelling = id;
    return id;
  };

  const review = async (number: number, event: string, by: Reviewer = MAINTAINER): Promise<void> => {
    // Gitea's own record of the head follows a push only after a moment.
    const { head } = await get<PullData>(`/pulls/${number}`);
    const commit_id = git('.', '--git-dir', bareDir, 'rev-parse', `refs/heads/${head.label}`);
    await send('POST', `/pulls/${number}/reviews`, { event, body: 'Reviewed.', commit_id }, by);
  };

  const access = { url: `${server.url}/api/v1`, repository, token: tokens.write };
  return {
    kind: 'gitea',
    access,
    readOnlyAccess: { ...access, token: tokens.read },
    defaultBranch,
    cloneUrl: `${server.url.replace('//', `//${BOT}:${tokens.write}@`)}/${repository}.git`,
    bareDir,

    async openIssue({ title, body = '', labels = [], assigned = false }) {
      const issue = {
        title,
        body,
        labels: await Promise.all(labels.map(labelId)),
        assignees: assigned ? [MAINTAINER] : [],
      };
      return (await server.call<IssueData>('POST', `${root}/issues`, issue)).number;
    },
    async issue(number) {
      const { open, labels } = issueOf(await get(`/issues/${number}`));
      return { open, labels };
    },
    issues: async () =>
      (await server.list<IssueData>(`${root}/issues`, 'state=all&type=issues')).map(issueOf).sort(byNumber),
    closeIssue: (number) => send('PATCH', `/issues/${number}`, { state: 'closed' }),
    reopenIssue: (number) => send('PATCH', `/issues/${number}`, { state: 'open' }),
    deleteIssue: (number) => send('DELETE', `/issues/${number}`),
    label: async (number, name) => send('POST', `/issues/${number}/labels`, { labels: [await labelId(name)] }),
    unlabel: async (number, name) => send('DELETE', `/issues/${number}/labels/${await labelId(name)}`),

    pulls: async () => (await server.list<PullData>(`${root}/pulls`, 'state=all')).map(pullOf).sort(byNumber),
    approve: (number, by) => review(number, 'APPROVED', by),
    requestChanges: (number, by) => review(number, 'REQUEST_CHANGES', by),
    async dismissReview(number) {
      const ids = (await server.list<{ id: number }>(`${root}/pulls/${number}/reviews`)).map(({ id }) => id);
      await send('POST', `/pulls/${number}/reviews/${Math.max(...ids)}/dismissals`, { message: 'Dismissed.' });
    },
    setStatus: (commit, state, description = '', context = 'ci') =>
      send('POST', `/statuses/${commit}`, {
        state,
        description,
        context,
        target_url: `https://ci.example.com/${commit}`,
      }),
    async mergeByHand(number) {
      // Gitea refuses a merge while it is still looking for conflicts.
      await until(() => send('POST', `/pulls/${number}/merge`, { Do: 'merge' }).then(() => true));
    },
    closePull: (number) => send('PATCH', `/pulls/${number}`, { state: 'closed' }),
    allowMerges: (methods) =>
      send('PATCH', '', {
        has_pull_requests: true,
        allow_merge_commits: methods.includes('merge'),
        allow_rebase: methods.includes('rebase'),
        allow_squash_merge: methods.includes('squash'),
      }),
  };
}

function issueOf({ number, title, body, state, labels }: IssueData): WorldIssue {
  return { number, title, body, open: state === 'open', labels: labels.map(({ name }) => name).sort() };
}

function pullOf({ number, head, title, body, merged, state }: PullData): WorldPull {
  return { number, branch: head.label, head: head.sha, title, body, state: merged ? 'merged' : state };
}

function byNumber(a: { number: number }, b: { number: number }): number {
  return a.number - b.number;
}
