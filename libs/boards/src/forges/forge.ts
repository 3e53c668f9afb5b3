/**
 * Where the bundler proposes, checks and merges bundles: a git host with pull requests (GitHub, Gitea or Forgejo), or
 * plain git. Every call can be made again after a crash.
 *
 * A dry run prints the names of the methods that write, so those names are part of the CLI's output.
 */
export interface Forge {
  /** It is missing on plain git, which has no issues and no pull requests. */
  readonly tracker?: IssueTracker | undefined;
  /** The number of the pull request that has the proposal's key, in whatever state. */
  findPull(proposal: Proposal): Promise<number | undefined>;
  /** Opens a pull request, unless the proposal has one already. Returns its number. */
  propose(proposal: Proposal, text: { title: string; body: string }): Promise<number | undefined>;
  /** Whether the proposal's pull request is open, closed or merged. */
  pullStatus(proposal: Proposal): Promise<PullStatus>;
  /**
   * Whether someone with write access has approved the head, and nobody with write access still asks for changes. The
   * approval of another commit counts if `isSameAsHead` says that the commit makes the same changes.
   */
  isApproved(proposal: Proposal, isSameAsHead?: (commit: string) => Promise<boolean>): Promise<boolean>;
  /** The combined result of the forge's CI on a commit. */
  checks(commit: string): Promise<CheckResult>;
  /**
   * Merges the proposal, or puts it in a merge queue, but only if its branch is still at `head`. If the forge won't do
   * that for now, this throws a `ForgeError` of the kind `refused`.
   */
  merge(proposal: Proposal): Promise<'queued' | undefined>;
  /** It is missing on a forge that has no merge queues. */
  queueStatus?(proposal: Proposal): Promise<QueueStatus>;
  /** Closes the proposal's pull request, if that is open. */
  withdraw(proposal: Proposal): Promise<void>;
}

/** What a forge needs to know about a bundle that is to be merged. */
export interface Proposal {
  /** Identifies the proposal. The branch's name can't, because it may be used again. */
  key: string;
  branch: string;
  /** The name of the branch to merge into. */
  base: string;
  /** The commit that is to be merged. */
  head: string;
  /** The number of its pull request, once it has one. */
  pull?: number | undefined;
}

/** The combined result of a commit's checks. */
export interface CheckResult {
  /** `none` means that no check has reported on the commit. `failed` wins over `pending`. */
  state: 'none' | 'pending' | 'passed' | 'failed';
  /** What failed, for whoever must fix it. While pending, it names the checks that won't end without a person. */
  text?: string | undefined;
}

export type PullStatus = { state: 'open' | 'closed' } | { state: 'merged'; commit: string };

/** What became of a pull request that was put in a merge queue. */
export type QueueStatus =
  { state: 'queued' } | { state: 'failed'; text: string } | { state: 'removed'; reason: string };

export interface Issue {
  number: number;
  title: string;
  body: string;
  open: boolean;
  labels: string[];
  /** Whether a person is assigned. */
  assigned: boolean;
}

/** A repository's issues on a forge. */
export interface IssueTracker {
  /** Every open issue, oldest first. Pull requests are left out. */
  issues(): Promise<Issue[]>;
  /** Returns undefined if the issue is deleted, has moved elsewhere, or is a pull request. */
  issue(number: number): Promise<Issue | undefined>;
  /** Creates the label if the repository lacks it, and leaves the issue's other labels alone. */
  addLabel(number: number, label: string): Promise<void>;
  /** It is no error if the issue lacks the label. */
  removeLabel(number: number, label: string): Promise<void>;
  /** Opens an issue, and returns its number. */
  open(text: { title: string; body: string }): Promise<number>;
  close(number: number): Promise<void>;
}

/** Where a forge's API is, and how to sign in to it. */
export interface ForgeAccess {
  /** The root of the API, such as https://api.github.com or https://git.example.com/api/v1. */
  url: string;
  /** As owner/name. */
  repository: string;
  token: string;
  /** Aborts requests, and any wait for a rate limit to end. */
  signal?: AbortSignal | undefined;
}

/**
 * What it takes to fix a failure: an admin for `permission`, a change on the forge for `refused`, and only time for
 * `unavailable`.
 */
export type ForgeErrorKind = 'permission' | 'refused' | 'unavailable';

/** A call to a forge has failed. The message never holds a token. */
export class ForgeError extends Error {
  override readonly name = 'ForgeError';

  constructor(
    readonly kind: ForgeErrorKind,
    message: string,
  ) {
    super(message);
  }
}

export function isForgeError(error: unknown, errorKind: ForgeErrorKind): boolean {
  return error instanceof ForgeError && error.kind === errorKind;
}
