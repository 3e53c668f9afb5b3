import { Octokit } from '@octokit/core';
import { outboundFetch } from '@wakeline/worker';
import { ForgeApi, GRAPHQL_PATH, hasStatus, type Dialect, type ApiResponse } from './forge-api.js';
import type { ForgeAccess, Proposal, QueueStatus } from './forge.js';
import { listGitHubChecks } from './github-checks.js';
import { MergeQueue } from './github-queue.js';
import { GitHubTracker } from './github-tracker.js';
import { hasProposalKey, HostedForge } from './hosted-forge.js';
import type { CheckReport, MergeMethod, PullData, Review } from './hosted-forge.js';

const API_VERSION = '2022-11-28';
const VERDICT_BY_STATE: Record<string, Review['verdict']> = {
  APPROVED: 'approved',
  CHANGES_REQUESTED: 'changes-requested',
  DISMISSED: 'dismissed',
};

interface ReviewData {
  user: { login: string } | null;
  state: string;
  commit_id: string | null;
}

/** The `Forge` for github.com, and for GitHub Enterprise at a URL such as https://github.example.com/api/v3. */
export class GitHub extends HostedForge {
  private readonly owner: string;
  private readonly queue: MergeQueue;

  constructor(access: ForgeAccess) {
    const api = new ForgeApi(access, dialectOf(access));
    super(api, new GitHubTracker(api));
    this.owner = access.repository.replace(/\/.*/, '');
    this.queue = new MergeQueue(api, access.repository);
  }

  async findPull(proposal: Proposal): Promise<number | undefined> {
    const pulls = await this.api.list<PullData>('/pulls', { state: 'all', head: `${this.owner}:${proposal.branch}` });
    return pulls.find((pull) => pull.head.ref === proposal.branch && hasProposalKey(pull, proposal))?.number;
  }

  protected async listReviews(pull: number): Promise<Review[]> {
    const reviews = await this.api.list<ReviewData>(`/pulls/${pull}/reviews`);
    return reviews.flatMap(({ user, state, commit_id: commit }) => {
      const verdict = VERDICT_BY_STATE[state];
      if (!user || !verdict) return [];
      return [{ reviewer: user.login, verdict, commit, hasWriteAccess: () => this.hasWriteAccess(user.login) }];
    });
  }

  protected listCheckReports(commit: string): Promise<CheckReport[]> {
    return listGitHubChecks(this.api, commit);
  }

  async queueStatus({ pull }: Proposal): Promise<QueueStatus> {
    const removal = pull === undefined ? undefined : await this.queue.findRemoval(pull);
    if (!removal) return { state: 'queued' };
    const { reason, commit } = removal;
    if (reason.toLowerCase() !== 'failed_checks') return { state: 'removed', reason };

    const checks = commit ? await this.checks(commit) : undefined;
    const detail = checks?.state === 'failed' ? `\n${checks.text}` : '';
    return { state: 'failed', text: `Its checks failed in the merge queue${detail}` };
  }

  protected async listMergeMethods(): Promise<MergeMethod[]> {
    const settings = await this.api.get<Record<string, unknown>>('');
    const isAllowed = {
      merge: settings.allow_merge_commit,
      rebase: settings.allow_rebase_merge,
      squash: settings.allow_squash_merge,
    };
    // The settings are hidden from a token that may not merge, and then the merge itself says what is missing.
    return (['merge', 'rebase', 'squash'] as const).filter((method) => isAllowed[method] !== false);
  }

  protected async mergeWith(method: MergeMethod, pull: number, head: string): Promise<'queued' | undefined> {
    try {
      await this.api.write('PUT', `/pulls/${pull}/merge`, { sha: head, merge_method: method });
      return undefined;
    } catch (error) {
      const needsMergeQueue = hasStatus(error, 405) && /merge queue/i.test(error.message);
      if (!needsMergeQueue) throw error;
      await this.queue.enqueue(pull, head);
      return 'queued';
    }
  }

  private async hasWriteAccess(login: string): Promise<boolean> {
    try {
      const path = `/collaborators/${encodeURIComponent(login)}/permission`;
      const { permission } = await this.api.get<{ permission: string }>(path);
      return permission === 'admin' || permission === 'write';
    } catch (error) {
      // GitHub answers 404 for an app, and for an account that is gone.
      if (hasStatus(error, 404)) return false;
      throw error;
    }
  }
}

function dialectOf({ url, token }: ForgeAccess): Dialect {
  const baseUrl = url.replace(/\/+$/, '');
  // Enterprise Server has its REST API under /api/v3, and GraphQL at /api/graphql.
  const graphqlUrl = baseUrl.replace(/\/v3$/, '') + GRAPHQL_PATH;
  const octokit = new Octokit({ auth: token, baseUrl, userAgent: 'wakeline' });
  return {
    name: 'GitHub',
    page: { parameter: 'per_page', size: 100 },
    async send({ method, path, body, headers, signal }) {
      try {
        return await octokit.request({
          method,
          url: path === GRAPHQL_PATH ? graphqlUrl : path,
          headers: { ...headers, 'x-github-api-version': API_VERSION },
          request: { signal, redirect: 'manual', fetch: outboundFetch },
          ...(body && { data: body }),
        });
      } catch (error) {
        // Octokit throws for any status that is not a success, and the error then has the response.
        const { response } = error as { response?: ApiResponse };
        if (!response) throw error;
        return response;
      }
    },
    permissionFor(method, path) {
      const level = method === 'GET' ? 'read' : 'read and write';
      if (path.startsWith('/issues')) return `"Issues: ${level}"`;
      if (path.endsWith('/merge')) return '"Contents: read and write"';
      if (path === GRAPHQL_PATH) return '"Contents: read and write" and "Pull requests: read and write"';
      if (path.startsWith('/actions')) return '"Actions: read"';
      if (path.startsWith('/pulls')) return `"Pull requests: ${level}"`;
      // Fine-grained personal tokens can't be given this permission.
      if (path.includes('/check-runs')) return '"Checks: read" (as an app) or the scope repo (as a classic token)';
      if (path.startsWith('/commits')) return '"Commit statuses: read"';
      return '"Metadata: read" and its account the Write role';
    },
  };
}
