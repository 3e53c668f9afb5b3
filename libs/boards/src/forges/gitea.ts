import { outboundFetch } from '@wakeline/worker';
import { ForgeApi, hasStatus, type Dialect } from './forge-api.js';
import type { ForgeAccess, Proposal } from './forge.js';
import { GiteaTracker } from './gitea-tracker.js';
import { CANCELLED, hasProposalKey, HostedForge } from './hosted-forge.js';
import type { CheckReport, MergeMethod, PullData, Review } from './hosted-forge.js';

/** How many closed pull requests are searched when a branch's name has been used before. */
const MAX_CLOSED_PULLS = 500;
const MERGE_BACKOFF = { retries: 5, minTimeout: 100 };
const VERDICT_BY_STATE: Record<string, Review['verdict']> = {
  APPROVED: 'approved',
  REQUEST_CHANGES: 'changes-requested',
};
const CHECK_STATE_BY_STATUS: Record<string, CheckReport['state']> = {
  pending: 'pending',
  success: 'passed',
  skipped: 'passed',
};
/** Gitea's Actions report a cancelled job as a failure with this description. */
const CANCELLED_JOB_DESCRIPTION = 'Has been cancelled';

interface ReviewData {
  id: number;
  user: { login: string } | null;
  state: string;
  commit_id: string;
  dismissed: boolean;
  official: boolean;
}

interface StatusData {
  context: string;
  status: string;
  description: string;
  target_url: string;
}

/** The `Forge` for Gitea, and for Forgejo, which has the same API. */
export class Gitea extends HostedForge {
  private readonly apiUrl: string;

  constructor(access: ForgeAccess) {
    const api = new ForgeApi(access, dialectOf(access));
    super(api, new GiteaTracker(api));
    this.apiUrl = access.url;
  }

  /**
   * Gitea can't list a branch's pull requests. It returns only one of them, which is the proposal's unless the branch's
   * name was used before. Otherwise the repository's pull requests are searched.
   */
  async findPull(proposal: Proposal): Promise<number | undefined> {
    // Once the branch is deleted, only `label` still has the branch's name.
    const isMatch = (pull: PullData): boolean => pull.head.label === proposal.branch && hasProposalKey(pull, proposal);

    const path = `/pulls/${encodeURIComponent(proposal.base)}/${encodeURIComponent(proposal.branch)}`;
    const pullOfBranch = await this.api.get<PullData>(path).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
    });
    if (pullOfBranch && isMatch(pullOfBranch)) return pullOfBranch.number;

    // Even if Gitea returned none, the proposal's pull request may be open, and have been given another base.
    const openPulls = await this.api.list<PullData>('/pulls', { state: 'open' });
    const openMatch = openPulls.find(isMatch);
    if (openMatch) return openMatch.number;
    if (!pullOfBranch) return undefined;

    const query = { state: 'closed', sort: 'recentupdate' };
    const closedPulls = await this.api.list<PullData>('/pulls', query, { stopAfter: MAX_CLOSED_PULLS });
    return closedPulls.find(isMatch)?.number;
  }

  /**
   * Only an admin may read another user's permissions. But a review is `official` if its author has write access or,
   * where the branch's protection lists who may approve, is on that list.
   */
  protected async listReviews(pull: number): Promise<Review[]> {
    const reviews = await this.api.list<ReviewData>(`/pulls/${pull}/reviews`);
    const oldestFirst = reviews.toSorted((a, b) => a.id - b.id);
    return oldestFirst.flatMap(({ user, state, commit_id: commit, dismissed, official }): Review[] => {
      const verdict = VERDICT_BY_STATE[state];
      if (!user || !verdict) return [];
      return [
        { reviewer: user.login, verdict: dismissed ? 'dismissed' : verdict, commit, hasWriteAccess: () => official },
      ];
    });
  }

  protected async listCheckReports(commit: string): Promise<CheckReport[]> {
    const itemsOf = (page: { statuses: StatusData[] | null }): StatusData[] | null => page.statuses;
    const statuses = await this.api.list(`/commits/${encodeURIComponent(commit)}/status`, {}, { itemsOf });
    return statuses.map(({ context, status, description, target_url: link }) => {
      const isCancelled = description === CANCELLED_JOB_DESCRIPTION;
      return {
        name: context,
        state: isCancelled ? 'pending' : (CHECK_STATE_BY_STATUS[status] ?? 'failed'),
        stallReason: isCancelled ? CANCELLED : undefined,
        summary: description,
        // Gitea's own Actions give a path with no host.
        link: link.startsWith('/') ? new URL(this.apiUrl).origin + link : link,
      };
    });
  }

  protected async listMergeMethods(): Promise<MergeMethod[]> {
    const settings = await this.api.get<Record<string, unknown>>('');
    const isAllowed = {
      merge: settings.allow_merge_commits,
      rebase: settings.allow_rebase,
      squash: settings.allow_squash_merge,
    };
    return (['merge', 'rebase', 'squash'] as const).filter((method) => isAllowed[method]);
  }

  protected async mergeWith(method: MergeMethod, pull: number, head: string): Promise<undefined> {
    const merge = (): Promise<unknown> =>
      this.api.write('POST', `/pulls/${pull}/merge`, { Do: method, head_commit_id: head });
    await this.api.retry(merge, {
      ...MERGE_BACKOFF,
      // Gitea gives this answer for a moment after every push, while it looks for conflicts, and also if it finds some.
      shouldRetry: ({ error }) => hasStatus(error, 405) && /try again later/i.test(error.message),
    });
  }
}

function dialectOf({ url, token }: ForgeAccess): Dialect {
  return {
    name: 'Gitea',
    page: { parameter: 'limit', size: 50 },
    async send({ method, path, body, headers, signal }) {
      const response = await outboundFetch(url.replace(/\/+$/, '') + path, {
        method,
        headers: { ...headers, authorization: `token ${token}`, 'content-type': 'application/json' },
        body: body && JSON.stringify(body),
        redirect: 'manual',
        signal,
      });
      const text = await response.text();
      const isJson = text && response.headers.get('content-type')?.includes('json');
      const data: unknown = isJson ? JSON.parse(text) : text;
      return { status: response.status, headers: Object.fromEntries(response.headers), data };
    },
    permissionFor(method, path) {
      const level = method === 'GET' ? 'read' : 'write';
      const area = /^\/(issues|labels)/.test(path) ? 'issue' : 'repository';
      return `the scope ${level}:${area}, and its account ${level} access`;
    },
  };
}
