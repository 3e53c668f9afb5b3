import { Octokit } from '@octokit/core';
import { outboundFetch } from '@wakeline/worker';
import { Api, GRAPHQL, hasStatus, type Dialect, type Reply } from './api.js';
import type { ForgeAccess, Proposal, QueueStanding } from './forge.js';
import { reportsOn } from './github-checks.js';
import { MergeQueue } from './github-queue.js';
import { GitHubTracker } from './github-tracker.js';
import { carriesKey, HostedForge } from './hosted-forge.js';
import type { MergeMethod, PullData, Report, Verdict } from './hosted-forge.js';

const API_VERSION = '2022-11-28';
const SAYS: Record<string, Verdict['says']> = { APPROVED: 'yes', CHANGES_REQUESTED: 'no', DISMISSED: 'dismissed' };

interface Review {
  user: { login: string } | null;
  state: string;
  commit_id: string | null;
}

/** github.com, or GitHub Enterprise by a URL such as https://github.example.com/api/v3. */
export class GitHub extends HostedForge {
  private readonly owner: string;
  private readonly queue: MergeQueue;

  constructor(access: ForgeAccess) {
    const api = new Api(access, dialectOf(access));
    super(api, new GitHubTracker(api));
    this.owner = access.repository.replace(/\/.*/, '');
    this.queue = new MergeQueue(api, access.repository);
  }

  async find(proposal: Proposal): Promise<number | undefined> {
    const pulls = await this.api.list<PullData>('/pulls', { state: 'all', head: `${this.owner}:${proposal.branch}` });
    return pulls.find((pull) => pull.head.ref === proposal.branch && carriesKey(pull, proposal))?.number;
  }

  protected async verdicts(pull: number): Promise<Verdict[]> {
    const reviews = await this.api.list<Review>(`/pulls/${pull}/reviews`);
    return reviews.flatMap(({ user, state, commit_id: commit }) => {
      const says = SAYS[state];
      return user && says ? [{ person: user.login, says, commit, mayWrite: () => this.mayWrite(user.login) }] : [];
    });
  }

  protected reports(commit: string): Promise<Report[]> {
    return reportsOn(this.api, commit);
  }

  async queueStanding({ pull }: Proposal): Promise<QueueStanding> {
    const removal = pull === undefined ? undefined : await this.queue.removalOf(pull);
    if (!removal) return { state: 'queued' };
    const { reason, commit } = removal;
    if (reason.toLowerCase() !== 'failed_checks') return { state: 'removed', reason };
    const checks = commit ? await this.checks(commit) : undefined;
    const detail = checks?.state === 'failed' ? `\n${checks.text}` : '';
    return { state: 'failed', text: `Its checks failed in the merge queue${detail}` };
  }

  protected async mergeMethods(): Promise<MergeMethod[]> {
    const settings = await this.api.get<Record<string, unknown>>('');
    const allowed = {
      merge: settings.allow_merge_commit,
      rebase: settings.allow_rebase_merge,
      squash: settings.allow_squash_merge,
    };
    // The settings are hidden from a token that may not merge, and then the merge itself says what is missing.
    return (['merge', 'rebase', 'squash'] as const).filter((method) => allowed[method] !== false);
  }

  protected async mergeBy(method: MergeMethod, pull: number, head: string): Promise<'queued' | undefined> {
    try {
      await this.api.write('PUT', `/pulls/${pull}/merge`, { sha: head, merge_method: method });
      return undefined;
    } catch (error) {
      if (!hasStatus(error, 405) || !/merge queue/i.test(error.message)) throw error;
      await this.queue.enqueue(pull, head);
      return 'queued';
    }
  }

  private async mayWrite(login: string): Promise<boolean> {
    try {
      const path = `/collaborators/${encodeURIComponent(login)}/permission`;
      return ['admin', 'write'].includes((await this.api.get<{ permission: string }>(path)).permission);
    } catch (error) {
      // An app, or an account that is gone.
      if (hasStatus(error, 404)) return false;
      throw error;
    }
  }
}

function dialectOf({ url, token }: ForgeAccess): Dialect {
  const baseUrl = url.replace(/\/+$/, '');
  // Enterprise Server has its REST API under /api/v3, and GraphQL at /api/graphql.
  const graphqlUrl = baseUrl.replace(/\/v3$/, '') + GRAPHQL;
  const octokit = new Octokit({ auth: token, baseUrl, userAgent: 'wakeline' });
  return {
    name: 'GitHub',
    page: { parameter: 'per_page', size: 100 },
    async send({ method, path, body, headers, signal }) {
      try {
        return await octokit.request({
          method,
          url: path === GRAPHQL ? graphqlUrl : path,
          headers: { ...headers, 'x-github-api-version': API_VERSION },
          request: { signal, redirect: 'manual', fetch: outboundFetch },
          ...(body && { data: body }),
        });
      } catch (error) {
        const { response } = error as { response?: Reply };
        if (!response) throw error;
        return response;
      }
    },
    needs(method, path) {
      const level = method === 'GET' ? 'read' : 'read and write';
      if (path.startsWith('/issues')) return `"Issues: ${level}"`;
      if (path.endsWith('/merge')) return '"Contents: read and write"';
      if (path === GRAPHQL) return '"Contents: read and write" and "Pull requests: read and write"';
      if (path.startsWith('/actions')) return '"Actions: read"';
      if (path.startsWith('/pulls')) return `"Pull requests: ${level}"`;
      // Fine-grained personal tokens are not offered this one.
      if (path.includes('/check-runs')) return '"Checks: read" (as an app) or the scope repo (as a classic token)';
      if (path.startsWith('/commits')) return '"Commit statuses: read"';
      return '"Metadata: read" and its account the Write role';
    },
  };
}
