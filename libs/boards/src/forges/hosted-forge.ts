import { isTrouble, type Api } from './api.js';
import { ForgeError, type Checks, type Forge, type Proposal, type Standing, type Tracker } from './forge.js';
import { fitted } from './hosted-tracker.js';

const MAX_SUMMARY_LENGTH = 2000;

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
export interface Verdict {
  person: string;
  says: 'yes' | 'no' | 'dismissed';
  commit: string | null;
  mayWrite(): boolean | Promise<boolean>;
}

/** A commit status or a check run. */
export interface Report {
  name: string;
  state: 'pending' | 'passed' | 'failed';
  /** For a pending one that won't end without a person: what has happened to it, such as "was cancelled". */
  stalled?: string | undefined;
  summary?: string | null | undefined;
  link?: string | null | undefined;
}

/** A cancelled check says nothing against the commit. */
export const CANCELLED = 'was cancelled, and must be run again';

export type MergeMethod = 'merge' | 'rebase' | 'squash';

/** Pull requests, as far as GitHub and Gitea agree on them. */
export abstract class HostedForge implements Forge {
  constructor(
    protected readonly api: Api,
    readonly tracker: Tracker,
  ) {}

  abstract find(proposal: Proposal): Promise<number | undefined>;
  /** Oldest first. */
  protected abstract verdicts(pull: number): Promise<Verdict[]>;
  protected abstract reports(commit: string): Promise<Report[]>;
  /** The methods that the repository allows, best first. */
  protected abstract mergeMethods(): Promise<MergeMethod[]>;
  protected abstract mergeBy(method: MergeMethod, pull: number, head: string): Promise<'queued' | undefined>;

  propose(proposal: Proposal, { title, body }: { title: string; body: string }): Promise<number> {
    const text = fitted({ title, body: `${markerOf(proposal)}\n\n${body}` });
    const pull = { ...text, head: proposal.branch, base: proposal.base };
    return this.api.retryWhileUnavailable(async () => {
      const found = await this.find(proposal);
      if (found !== undefined) return found;
      try {
        return (await this.api.create<PullData>('/pulls', pull)).number;
      } catch (error) {
        // It is refused as a duplicate if an earlier request arrived late.
        const raced = isTrouble(error, 'refused') ? await this.find(proposal) : undefined;
        if (raced === undefined) throw error;
        return raced;
      }
    });
  }

  /** With no pull request it is closed. So is one that was merged into another branch, as the base lacks its work. */
  async standing(proposal: Proposal): Promise<Standing> {
    const pull = await this.pull(proposal);
    if (!pull?.merged || pull.base.ref !== proposal.base) return { state: pull?.state === 'open' ? 'open' : 'closed' };
    return { state: 'merged', commit: pull.merge_commit_sha || pull.head.sha };
  }

  async isApproved(proposal: Proposal, isSameAsHead?: (commit: string) => Promise<boolean>): Promise<boolean> {
    const number = proposal.pull ?? (await this.find(proposal));
    if (number === undefined) return false;
    const latest = new Map((await this.verdicts(number)).map((verdict) => [verdict.person, verdict]));
    const isOfHead = async ({ commit }: Verdict): Promise<boolean> =>
      commit === proposal.head || (commit !== null && (await isSameAsHead?.(commit)) === true);
    let approved = false;
    for (const verdict of latest.values()) {
      const counts = verdict.says === 'no' || (verdict.says === 'yes' && (await isOfHead(verdict)));
      if (!counts || !(await verdict.mayWrite())) continue;
      if (verdict.says === 'no') return false;
      approved = true;
    }
    return approved;
  }

  async checks(commit: string): Promise<Checks> {
    const reports = await this.reports(commit);
    const failed = reports.filter(({ state }) => state === 'failed');
    if (failed.length > 0) return { state: 'failed', text: failed.map(describe).join('\n\n') };
    if (reports.length === 0) return { state: 'none' };
    if (reports.every(({ state }) => state === 'passed')) return { state: 'passed' };
    const stalled = reports.flatMap(({ name, stalled }) => (stalled ? `${name} ${stalled}` : []));
    return { state: 'pending', ...(stalled.length > 0 && { text: stalled.join('; ') }) };
  }

  async merge(proposal: Proposal): Promise<'queued' | undefined> {
    const { branch, base, head } = proposal;
    const pull = await this.pull(proposal);
    if (pull?.merged && pull.base.ref === base) return;
    if (pull?.state !== 'open' || pull.base.ref !== base) {
      throw new ForgeError('refused', `${branch} has no open pull request into ${base}.`);
    }
    let refusal = new ForgeError('refused', 'The repository must allow merge commits, rebasing or squashing.');
    for (const method of await this.mergeMethods()) {
      try {
        return await this.mergeBy(method, pull.number, head);
      } catch (error) {
        if (!(error instanceof ForgeError)) throw error;
        // A merge whose reply was lost is refused when it is sent again.
        if ((await this.standing({ ...proposal, pull: pull.number })).state === 'merged') return;
        // A branch's rules can bar a method that the repository's settings allow.
        if (error.trouble !== 'refused' || !/not allowed|merge commits/i.test(error.message)) throw error;
        refusal = error;
      }
    }
    throw refusal;
  }

  async withdraw(proposal: Proposal): Promise<void> {
    const pull = await this.pull(proposal);
    if (pull?.state === 'open') await this.api.write('PATCH', `/pulls/${pull.number}`, { state: 'closed' });
  }

  private async pull(proposal: Proposal): Promise<PullData | undefined> {
    const number = proposal.pull ?? (await this.find(proposal));
    return number === undefined ? undefined : this.api.get<PullData>(`/pulls/${number}`);
  }
}

/** Anyone can copy a marker into a pull request from a fork, or into an issue whose text a body then quotes. */
export function carriesKey({ body, head, base }: PullData, proposal: Proposal): boolean {
  return head.repo?.id === base.repo.id && body?.match(/<!-- wakeline:\S* -->/)?.[0] === markerOf(proposal);
}

function markerOf({ key }: Proposal): string {
  return `<!-- wakeline:${encodeURIComponent(key)} -->`;
}

function describe({ name, summary, link }: Report): string {
  return [`${name} failed`, summary?.slice(0, MAX_SUMMARY_LENGTH), link].filter(Boolean).join('\n');
}
