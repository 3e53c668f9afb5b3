import { Octokit } from '@octokit/core';
import { Api, hasStatus, type Dialect, type Reply } from './api.js';
import type { ForgeAccess, Proposal } from './forge.js';
import { GitHubTracker } from './github-tracker.js';
import { carriesKey, HostedForge } from './hosted-forge.js';
import type { MergeMethod, PullData, Report, Verdict } from './hosted-forge.js';

const API_VERSION = '2022-11-28';
const SAYS: Record<string, Verdict['says']> = { APPROVED: 'yes', CHANGES_REQUESTED: 'no', DISMISSED: 'dismissed' };
const STATES: Record<string, Report['state']> = {
  pending: 'pending',
  success: 'passed',
  neutral: 'passed',
  skipped: 'passed',
  // These wait for a person, and say nothing against the commit.
  action_required: 'pending',
  stale: 'pending',
};

interface Review {
  user: { login: string } | null;
  state: string;
  commit_id: string | null;
}

interface Status {
  context: string;
  state: string;
  description: string | null;
  target_url: string | null;
}

interface CheckRun {
  name: string;
  conclusion: string | null;
  html_url: string | null;
  output: { title: string | null; summary: string | null };
}

/** github.com, or GitHub Enterprise by a URL such as https://github.example.com/api/v3. */
export class GitHub extends HostedForge {
  private readonly owner: string;

  constructor(access: ForgeAccess) {
    const api = new Api(access, dialectOf(access));
    super(api, new GitHubTracker(api));
    this.owner = access.repository.replace(/\/.*/, '');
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

  protected async reports(commit: string): Promise<Report[]> {
    const path = `/commits/${encodeURIComponent(commit)}`;
    const statuses = await this.api.list(
      `${path}/status`,
      {},
      { itemsOf: (page: { statuses: Status[] }) => page.statuses },
    );
    const runs = await this.api.list(
      `${path}/check-runs`,
      { filter: 'latest' },
      { itemsOf: (page: { check_runs: CheckRun[] }) => page.check_runs },
    );
    const stateOf = (word: string | null): Report['state'] => STATES[word ?? 'pending'] ?? 'failed';
    return [
      ...statuses.map(({ context, state, description, target_url }) => ({
        name: context,
        state: stateOf(state),
        summary: description,
        link: target_url,
      })),
      ...runs.map(({ name, conclusion, output, html_url }) => ({
        name,
        state: stateOf(conclusion),
        summary: [output.title, output.summary].filter(Boolean).join('\n'),
        link: html_url,
      })),
    ];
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

  protected async mergeBy(method: MergeMethod, pull: number, head: string): Promise<void> {
    await this.api.write('PUT', `/pulls/${pull}/merge`, { sha: head, merge_method: method });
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
  const octokit = new Octokit({ auth: token, baseUrl: url.replace(/\/+$/, ''), userAgent: 'wakeline' });
  return {
    name: 'GitHub',
    page: { parameter: 'per_page', size: 100 },
    async send({ method, path, body, headers, signal }) {
      try {
        return await octokit.request({
          method,
          url: path,
          headers: { ...headers, 'x-github-api-version': API_VERSION },
          request: { signal, redirect: 'manual' },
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
      if (path.startsWith('/pulls')) return `"Pull requests: ${level}"`;
      // Fine-grained personal tokens are not offered this one.
      if (path.includes('/check-runs')) return '"Checks: read" (as an app) or the scope repo (as a classic token)';
      if (path.startsWith('/commits')) return '"Commit statuses: read"';
      return '"Metadata: read" and its account the Write role';
    },
  };
}
