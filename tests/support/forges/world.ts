import type { ForgeAccess } from '../../../libs/boards/src/forges/forge.js';

export interface WorldIssue {
  number: number;
  title: string;
  body: string;
  open: boolean;
  /** Sorted. */
  labels: string[];
}

export interface WorldPull {
  number: number;
  branch: string;
  head: string;
  title: string;
  body: string;
  state: 'open' | 'closed' | 'merged';
}

export type MergeMethod = 'merge' | 'rebase' | 'squash';

/** `maintainer` may write, and `reader` may not. */
export type Reviewer = 'maintainer' | 'reader';

/**
 * A test's repository on a forge, which starts with one commit. Its methods do what people and CI would do there, and
 * none of them goes through the code under test.
 */
export interface World {
  readonly kind: 'github' | 'gitea';
  /** The access of an account that may write, and is not an admin. */
  readonly access: ForgeAccess;
  readonly readOnlyAccess: ForgeAccess;
  readonly defaultBranch: string;
  /** git fetches from this URL and pushes to it with no prompt. */
  readonly cloneUrl: string;
  /**
   * The bare repository. It may belong to another user, so read it with `git --git-dir`, and write through `cloneUrl`.
   */
  readonly bareDir: string;

  openIssue(issue: { title: string; body?: string; labels?: string[]; assigned?: boolean }): Promise<number>;
  issue(number: number): Promise<Pick<WorldIssue, 'open' | 'labels'>>;
  /** The issues in every state, oldest first. */
  issues(): Promise<WorldIssue[]>;
  closeIssue(number: number): Promise<void>;
  reopenIssue(number: number): Promise<void>;
  deleteIssue(number: number): Promise<void>;
  label(number: number, name: string): Promise<void>;
  unlabel(number: number, name: string): Promise<void>;

  /** The pull requests in every state, oldest first. */
  pulls(): Promise<WorldPull[]>;
  /** Approves the commit that the pull request's branch is at. */
  approve(number: number, by?: Reviewer): Promise<void>;
  requestChanges(number: number, by?: Reviewer): Promise<void>;
  /** Dismisses the latest review. */
  dismissReview(number: number): Promise<void>;
  /** Replaces the commit's status of that name, which is `ci` unless given. */
  setStatus(commit: string, state: 'success' | 'failure' | 'pending', text?: string, name?: string): Promise<void>;
  mergeByHand(number: number): Promise<void>;
  closePull(number: number): Promise<void>;
  allowMerges(methods: MergeMethod[]): Promise<void>;
}

export interface WorldOptions {
  /** `main` unless given. */
  defaultBranch?: string;
}

/** A running forge, which creates repositories for tests. */
export interface Worlds<W extends World = World, Options = WorldOptions> {
  newWorld(options?: Options): Promise<W>;
}
