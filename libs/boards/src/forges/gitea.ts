import { outboundFetch } from '@wakeline/worker';
import { Api, hasStatus, type Dialect } from './api.js';
import type { ForgeAccess, Proposal } from './forge.js';
import { GiteaTracker } from './gitea-tracker.js';
import { CANCELLED, carriesKey, HostedForge } from './hosted-forge.js';
import type { MergeMethod, PullData, Report, Verdict } from './hosted-forge.js';

/** How many closed pull requests are searched when a branch's name has been used before. */
const RECENT_PULLS = 500;
const MERGE_BACKOFF = { retries: 5, minTimeout: 100 };
const SAYS: Record<string, Verdict['says']> = { APPROVED: 'yes', REQUEST_CHANGES: 'no' };
const STATES: Record<string, Report['state']> = { pending: 'pending', success: 'passed', skipped: 'passed' };
/** Its Actions report a cancelled job as a failure with this description. */
const CANCELLED_JOB = 'Has been cancelled';

interface Review {
  id: number;
  user: { login: string } | null;
  state: string;
  commit_id: string;
  dismissed: boolean;
  official: boolean;
}

interface Status {
  context: string;
  status: string;
  description: string;
  target_url: string;
}

/** Gitea or Forgejo. */
export class Gitea extends HostedForge {
  private readonly url: string;

  constructor(access: ForgeAccess) {
    const api = new Api(access, dialectOf(access));
    super(api, new GiteaTracker(api));
    this.url = access.url;
  }

  /** Gitea can't list a branch's pull requests. It gives one of them, which is ours unless the name was used before. */
  async find(proposal: Proposal): Promise<number | undefined> {
    // Once the branch is deleted, only `label` still has its name.
    const isOurs = (pull: PullData): boolean => pull.head.label === proposal.branch && carriesKey(pull, proposal);
    const one = await this.api
      .get<PullData>(`/pulls/${encodeURIComponent(proposal.base)}/${encodeURIComponent(proposal.branch)}`)
      .catch((error: unknown) => {
        if (!hasStatus(error, 404)) throw error;
      });
    if (one && isOurs(one)) return one.number;
    // Even with none, ours may be open and have been given another base.
    const open = (await this.api.list<PullData>('/pulls', { state: 'open' })).find(isOurs);
    if (open || !one) return open?.number;
    const query = { state: 'closed', sort: 'recentupdate' };
    return (await this.api.list<PullData>('/pulls', query, { most: RECENT_PULLS })).find(isOurs)?.number;
  }

  /**
   * Only an admin may ask what someone else may do. But a review is `official` if its author may write or, where the
   * branch's protection lists who may approve, is listed.
   */
  protected async verdicts(pull: number): Promise<Verdict[]> {
    const reviews = await this.api.list<Review>(`/pulls/${pull}/reviews`);
    return reviews
      .toSorted((a, b) => a.id - b.id)
      .flatMap(({ user, state, commit_id: commit, dismissed, official }) => {
        const says = SAYS[state];
        if (!user || !says) return [];
        return [{ person: user.login, says: dismissed ? 'dismissed' : says, commit, mayWrite: () => official }];
      });
  }

  protected async reports(commit: string): Promise<Report[]> {
    const itemsOf = (page: { statuses: Status[] | null }): Status[] | null => page.statuses;
    const statuses = await this.api.list(`/commits/${encodeURIComponent(commit)}/status`, {}, { itemsOf });
    return statuses.map(({ context, status, description, target_url: link }) => ({
      name: context,
      state: description === CANCELLED_JOB ? 'pending' : (STATES[status] ?? 'failed'),
      stalled: description === CANCELLED_JOB ? CANCELLED : undefined,
      summary: description,
      // Its own Actions give a path with no host.
      link: link.startsWith('/') ? new URL(this.url).origin + link : link,
    }));
  }

  protected async mergeMethods(): Promise<MergeMethod[]> {
    const settings = await this.api.get<Record<string, unknown>>('');
    const allowed = {
      merge: settings.allow_merge_commits,
      rebase: settings.allow_rebase,
      squash: settings.allow_squash_merge,
    };
    return (['merge', 'rebase', 'squash'] as const).filter((method) => allowed[method]);
  }

  protected async mergeBy(method: MergeMethod, pull: number, head: string): Promise<undefined> {
    const merge = (): Promise<unknown> =>
      this.api.write('POST', `/pulls/${pull}/merge`, { Do: method, head_commit_id: head });
    await this.api.retry(merge, {
      ...MERGE_BACKOFF,
      // Gitea says this for a moment after every push, while it looks for conflicts, and also if it has found some.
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
    needs(method, path) {
      const level = method === 'GET' ? 'read' : 'write';
      const area = /^\/(issues|labels)/.test(path) ? 'issue' : 'repository';
      return `the scope ${level}:${area}, and its account ${level} access`;
    },
  };
}
