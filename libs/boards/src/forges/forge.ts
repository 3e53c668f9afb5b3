/** A bundle, as a forge is told of it. */
export interface Proposal {
  /** No other proposal has it, though its branch's name may be used again. */
  key: string;
  branch: string;
  /** The name of the branch that it goes into. */
  base: string;
  /** The commit that is to be merged. */
  head: string;
  /** Its pull request, once it has one. */
  pull?: number | undefined;
}

export interface Checks {
  /** `none`: nothing has reported on that commit. `failed` wins over `pending`. */
  state: 'none' | 'pending' | 'passed' | 'failed';
  /** What failed, for whoever must mend it. While pending, it names the checks that won't end without a person. */
  text?: string | undefined;
}

export type Standing = { state: 'open' | 'closed' } | { state: 'merged'; commit: string };

/** What became of a pull request that was put in a merge queue. */
export type QueueStanding =
  { state: 'queued' } | { state: 'failed'; text: string } | { state: 'removed'; reason: string };

/** Where bundles are proposed, judged and merged. Every call can be made again after a crash. */
export interface Forge {
  /** Missing where there are no issues and no pull requests. */
  readonly tracker?: Tracker | undefined;
  /** The pull request with the proposal's key, in whatever state. */
  find(proposal: Proposal): Promise<number | undefined>;
  /** Opens a pull request, unless `find` finds one. */
  propose(proposal: Proposal, text: { title: string; body: string }): Promise<number | undefined>;
  standing(proposal: Proposal): Promise<Standing>;
  /**
   * Whether someone who may write has approved the head, and nobody who may still asks for changes. The approval of
   * another commit counts if `isSameAsHead` says that it makes the same changes.
   */
  isApproved(proposal: Proposal, isSameAsHead?: (commit: string) => Promise<boolean>): Promise<boolean>;
  checks(commit: string): Promise<Checks>;
  /** Merges or enqueues, only if the branch is still at `head`. It throws `refused` if the forge won't, for now. */
  merge(proposal: Proposal): Promise<'queued' | undefined>;
  /** Missing where there are no merge queues. */
  queueStanding?(proposal: Proposal): Promise<QueueStanding>;
  /** Closes its pull request, if that is open. */
  withdraw(proposal: Proposal): Promise<void>;
}

export interface Issue {
  number: number;
  title: string;
  body: string;
  open: boolean;
  labels: string[];
  /** Whether a person is assigned. */
  assigned: boolean;
}

export interface Tracker {
  /** Every open issue, oldest first, and no pull request. */
  issues(): Promise<Issue[]>;
  /** Nothing if it is gone, has moved elsewhere, or is a pull request. */
  issue(number: number): Promise<Issue | undefined>;
  /** It makes the label if the repository lacks it, and leaves the issue's others alone. */
  addLabel(number: number, label: string): Promise<void>;
  /** It is no error if the issue lacks it. */
  removeLabel(number: number, label: string): Promise<void>;
  open(text: { title: string; body: string }): Promise<number>;
  close(number: number): Promise<void>;
}

export interface ForgeAccess {
  /** The root of its API, such as https://api.github.com or https://git.example.com/api/v1. */
  url: string;
  /** As owner/name. */
  repository: string;
  token: string;
  /** Ends requests, and waits for a rate limit. */
  signal?: AbortSignal | undefined;
}

/** `permission` needs an admin, `refused` a change in the forge, and `unavailable` only time. No message holds a token. */
export class ForgeError extends Error {
  override readonly name = 'ForgeError';

  constructor(
    readonly trouble: 'permission' | 'refused' | 'unavailable',
    message: string,
  ) {
    super(message);
  }
}
