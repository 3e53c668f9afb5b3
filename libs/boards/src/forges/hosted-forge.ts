import type { ForgeApi } from './forge-api.js';
import { ForgeError, isForgeError } from './forge.js';
import type { CheckResult, Forge, IssueTracker, Proposal, PullStatus } from './forge.js';
import { truncateForForge } from './hosted-tracker.js';

const MAX_SUMMARY_CHARS = 2000;
/** The hidden comment in a pull request's body that holds a proposal's key. */
const ANY_MARKER = /<!-- wakeline:\S* -->/;
/** How a forge says that it refuses one merge method, and might accept another. */
const METHOD_NOT_ALLOWED = /not allowed|merge commits/i;

/** The `stallReason` of a cancelled check, which says nothing against the commit. */
export const CANCELLED = 'was cancelled, and must be run again';

/** A pull request, as the APIs of both GitHub and Gitea return it. */
export interface PullData {
  number: number;
  state: string;
  body: string | null;
  merged?: boolean;
  merge_commit_sha: string | null;
  head: { ref: string; label: string; sha: string; repo: { id: number } | null };
  base: { ref: string; repo: { id: number } };
}

/** A review that approves or asks for changes, or did so until it was dismissed. */
export interface Review {
  reviewer: string;
  verdict: 'approved' | 'changes-requested' | 'dismissed';
  commit: string | null;
  hasWriteAccess(): boolean | Promise<boolean>;
}

/** One commit status or check run. */
export interface CheckReport {
  name: string;
  state: 'pending' | 'passed' | 'failed';
  /** For a pending check that won't end without a person: what has happened to it, such as "was cancelled". */
  stallReason?: string | undefined;
  summary?: string | null | undefined;
  link?: string | null | undefined;
}

export type MergeMethod = 'merge' | 'rebase' | 'squash';

/** The handling of pull requests that GitHub and Gitea have in common. Each has a subclass for what differs. */
export abstract class HostedForge implements Forge {
  constructor(
    protected readonly api: ForgeApi,
    readonly tracker: IssueTracker,
  ) {}

  abstract findPull(proposal: Proposal): Promise<number | undefined>;
  /** The reviews of a pull request, oldest first. */
  protected abstract listReviews(pull: number): Promise<Review[]>;
  protected abstract listCheckReports(commit: string): Promise<CheckReport[]>;
  /** The methods that the repository allows, best first. */
  protected abstract listMergeMethods(): Promise<MergeMethod[]>;
  protected abstract mergeWith(method: MergeMethod, pull: number, head: string): Promise<'queued' | undefined>;

  propose(proposal: Proposal, { title, body }: { title: string; body: string }): Promise<number> {
    const text = truncateForForge({ title, body: `${markerOf(proposal)}\n\n${body}` });
    const newPull = { ...text, head: proposal.branch, base: proposal.base };
    return this.api.retryWhileUnavailable(async () => {
      const existing = await this.findPull(proposal);
      if (existing !== undefined) return existing;
      try {
        const created = await this.api.create<PullData>('/pulls', newPull);
        return created.number;
      } catch (error) {
        // The forge refuses a duplicate, if an earlier request arrived late and has opened the pull request.
        const openedMeanwhile = isForgeError(error, 'refused') ? await this.findPull(proposal) : undefined;
        if (openedMeanwhile === undefined) throw error;
        return openedMeanwhile;
      }
    });
  }

  /**
   * A proposal with no pull request counts as closed. So does a pull request that was merged into another branch, since
   * the base lacks its work.
   */
  async pullStatus(proposal: Proposal): Promise<PullStatus> {
    const pull = await this.readPull(proposal);
    if (pull?.merged && pull.base.ref === proposal.base) {
      return { state: 'merged', commit: pull.merge_commit_sha || pull.head.sha };
    }
    return { state: pull?.state === 'open' ? 'open' : 'closed' };
  }

  async isApproved(proposal: Proposal, isSameAsHead?: (commit: string) => Promise<boolean>): Promise<boolean> {
    const pull = proposal.pull ?? (await this.findPull(proposal));
    if (pull === undefined) return false;

    const reviews = await this.listReviews(pull);
    const latestByReviewer = new Map(reviews.map((review) => [review.reviewer, review]));
    const coversHead = async ({ commit }: Review): Promise<boolean> => {
      if (commit === proposal.head) return true;
      return commit !== null && (await isSameAsHead?.(commit)) === true;
    };

    let hasApproval = false;
    for (const review of latestByReviewer.values()) {
      if (review.verdict === 'changes-requested' && (await review.hasWriteAccess())) return false;
      if (review.verdict === 'approved' && (await coversHead(review)) && (await review.hasWriteAccess())) {
        hasApproval = true;
      }
    }
    return hasApproval;
  }

  async checks(commit: string): Promise<CheckResult> {
    const reports = await this.listCheckReports(commit);
    if (reports.length === 0) return { state: 'none' };

    const failed = reports.filter(({ state }) => state === 'failed');
    if (failed.length > 0) return { state: 'failed', text: failed.map(describeFailure).join('\n\n') };
    if (reports.every(({ state }) => state === 'passed')) return { state: 'passed' };

    const stalls = reports.flatMap(({ name, stallReason }) => (stallReason ? `${name} ${stallReason}` : []));
    return stalls.length > 0 ? { state: 'pending', text: stalls.join('; ') } : { state: 'pending' };
  }

  async merge(proposal: Proposal): Promise<'queued' | undefined> {
    const { branch, base, head } = proposal;
    const pull = await this.readPull(proposal);
    if (pull?.merged && pull.base.ref === base) return undefined;
    if (pull?.state !== 'open' || pull.base.ref !== base) {
      throw new ForgeError('refused', `${branch} has no open pull request into ${base}.`);
    }

    let lastRefusal = new ForgeError('refused', 'The repository must allow merge commits, rebasing or squashing.');
    for (const method of await this.listMergeMethods()) {
      try {
        return await this.mergeWith(method, pull.number, head);
      } catch (error) {
        if (!(error instanceof ForgeError)) throw error;
        // If the response to a merge was lost, the forge refuses the retry, although the merge is done.
        const { state } = await this.pullStatus({ ...proposal, pull: pull.number });
        if (state === 'merged') return undefined;
        // A branch's rules can bar a method that the repository's settings allow, so the next method is tried.
        if (!isForgeError(error, 'refused') || !METHOD_NOT_ALLOWED.test(error.message)) throw error;
        lastRefusal = error;
      }
    }
    throw lastRefusal;
  }

  async withdraw(proposal: Proposal): Promise<void> {
    const pull = await this.readPull(proposal);
    if (pull?.state === 'open') await this.api.write('PATCH', `/pulls/${pull.number}`, { state: 'closed' });
  }

  private async readPull(proposal: Proposal): Promise<PullData | undefined> {
    const number = proposal.pull ?? (await this.findPull(proposal));
    return number === undefined ? undefined : this.api.get<PullData>(`/pulls/${number}`);
  }
}

/**
 * Whether a pull request was opened for this proposal. Anyone can copy a marker into a pull request from a fork, or
 * into an issue whose text a body then quotes. So forks don't count, and only the first marker in a body does.
 */
export function hasProposalKey({ body, head, base }: PullData, proposal: Proposal): boolean {
  const isFromSameRepository = head.repo?.id === base.repo.id;
  return isFromSameRepository && body?.match(ANY_MARKER)?.[0] === markerOf(proposal);
}

function markerOf({ key }: Proposal): string {
  return `<!-- wakeline:${encodeURIComponent(key)} -->`;
}

function describeFailure({ name, summary, link }: CheckReport): string {
  return [`${name} failed`, summary?.slice(0, MAX_SUMMARY_CHARS), link].filter(Boolean).join('\n');
}
