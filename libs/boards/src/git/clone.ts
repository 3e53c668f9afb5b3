import { isAbsolute, resolve } from 'node:path';
import pRetry from 'p-retry';
import { Git, GitError, type GitOptions } from './git.js';
import { usesLfs } from './lfs.js';

const RETRY_BACKOFF = { retries: 3, minTimeout: 170, randomize: true };
const TRACKING_PREFIX = 'refs/remotes/origin/';
/** A remote's URL that starts at a home folder, or that has a scheme or a host. */
const HOME_PATH_OR_ADDRESS = /^~|:/;
/** In the output of `ls-remote --symref`: the branch that HEAD names, if that branch has a commit. */
const HEAD_BRANCH = /^ref: refs\/heads\/(\S+)\tHEAD\n\w+\tHEAD/;
/** In a line of `ls-remote --heads`: a branch whose name has no slash. */
const BRANCH_WITHOUT_SLASH = /\trefs\/heads\/([^/]+)$/;

type ItemCommit = readonly [item: string, commit: string];

export interface CloneOptions extends GitOptions {
  /** Wraps each call to the remote, together with that call's retries. */
  wrapRemoteCall?: (<T>(call: () => Promise<T>) => Promise<T>) | undefined;
}

/**
 * A local clone of a board's repository, and its remote `origin`. It is built so that no commit is lost:
 *
 * - A remote branch is moved or deleted only from the commit at which it was last seen.
 * - An _archived_ commit has a ref on the remote that nothing moves or deletes.
 * - A _kept_ commit has a ref in this clone alone. It is work that the board has no record of.
 */
export class Clone {
  /** The commit of each branch on the remote, as of the last fetch and this object's own pushes since. */
  remoteBranches = new Map<string, string>();

  private constructor(
    readonly git: Git,
    readonly boardId: string,
    /** The branch that work is merged into. */
    readonly baseBranch: string,
    private readonly options: CloneOptions,
  ) {}

  /** Opens the clone that `dir` is in. `remoteBranches` is empty until the first `fetch`. */
  static async open(
    dir: string,
    board: { id: string; base?: string | undefined },
    options: CloneOptions,
  ): Promise<Clone> {
    const git = await openGit(dir, options);
    const isShallow = (await git.read(['rev-parse', '--is-shallow-repository'])) === 'true';
    if (isShallow) await git.write(['fetch', '--quiet', '--unshallow', 'origin']);

    const baseBranch = board.base ?? (await callRemote(options, () => findDefaultBranch(git)));
    return new Clone(git, board.id, baseBranch, options);
  }

  /** The latest commit of the base branch on the remote. */
  get baseTip(): string {
    const tip = this.remoteBranches.get(this.baseBranch);
    if (tip) return tip;
    throw new GitError(
      `origin has no branch ${this.baseBranch}; push it, or name another with \`wakeline board configure --base\``,
    );
  }

  /** The ref that has the base's commit as of anyone's last fetch in this clone. */
  get baseTrackingRef(): string {
    return TRACKING_PREFIX + this.baseBranch;
  }

  /** Whether the base branch on the remote has this commit in its history. */
  isOnBase(commit: string): Promise<boolean> {
    return this.git.contains(this.baseTip, commit);
  }

  async fetch(): Promise<void> {
    await callRemote(this.options, () =>
      this.git.write(['fetch', '--quiet', '--prune', '--no-tags', 'origin', `+refs/heads/*:${TRACKING_PREFIX}*`]),
    );
    this.remoteBranches = await this.listRefs(TRACKING_PREFIX);
  }

  /** The commit of each ref that starts with the prefix, by the rest of the ref's name. */
  async listRefs(prefix: string): Promise<Map<string, string>> {
    const lines = await this.git.readLines(['for-each-ref', '--format=%(refname) %(objectname)', prefix]);
    return new Map(lines.map((line) => line.slice(prefix.length).split(' ') as [string, string]));
  }

  /** The remote's branch that leaves no room for a new branch of this name: git can't have both `a` and `a/b`. */
  findClashingBranch(branch: string): string | undefined {
    const names = [...this.remoteBranches.keys()];
    return names.find((other) => branch.startsWith(`${other}/`) || other.startsWith(`${branch}/`));
  }

  archiveRefOf(item: string, commit: string): string {
    return `refs/archive/${this.boardId}/${item}/${commit}`;
  }

  /** It goes by the local copy of the archive ref, which is written after the push. */
  async isArchived(item: string, commit: string): Promise<boolean> {
    return (await this.git.commitOf(this.archiveRefOf(item, commit))) !== undefined;
  }

  /** Pushes commits to their archive refs on the remote. */
  archive(...commits: ItemCommit[]): Promise<void> {
    return this.archiveAndSetBranches(commits, {});
  }

  /** Fetches a commit from the archive if this clone lacks it. Returns whether the clone has the commit now. */
  async ensureCommit(item: string, commit: string): Promise<boolean> {
    if (await this.git.commitOf(commit)) return true;

    const ref = this.archiveRefOf(item, commit);
    const listedRef = await callRemote(this.options, () => this.git.read(['ls-remote', 'origin', ref]));
    if (!listedRef) return false;
    await callRemote(this.options, () => this.git.write(['fetch', '--quiet', '--no-tags', 'origin', `${ref}:${ref}`]));
    return true;
  }

  keptRefOf(item: string, commit: string): string {
    return `refs/wakeline/kept/${this.boardId}/${item}/${commit}`;
  }

  async isKept(item: string, commit: string): Promise<boolean> {
    return (await this.git.commitOf(this.keptRefOf(item, commit))) !== undefined;
  }

  /** Gives a commit a ref in this clone, and returns that ref. */
  async keepLocally(item: string, commit: string): Promise<string> {
    const ref = this.keptRefOf(item, commit);
    await this.git.write(['update-ref', ref, commit]);
    return ref;
  }

  /** Keeps a commit in this clone, and archives it if the remote allows. Returns where it is, in words for a person. */
  async keepAndArchive(item: string, commit: string): Promise<string> {
    const keptRef = await this.keepLocally(item, commit);
    try {
      await this.pushLfsFiles(commit);
      await this.archive([item, commit]);
      return this.archiveRefOf(item, commit);
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      return `${keptRef}, in this clone alone, as the push failed`;
    }
  }

  /**
   * Pushes and archives an item's work. The branch's old commit is archived first, unless the new commit contains it.
   */
  async pushItemBranch(item: string, branch: string, commit: string): Promise<void> {
    const oldCommit = this.remoteBranches.get(branch);
    if (oldCommit && !(await this.git.contains(commit, oldCommit))) await this.archive([item, oldCommit]);
    if (oldCommit !== commit) await this.pushLfsFiles(commit);
    await this.archiveAndSetBranches([[item, commit]], { [branch]: commit });
  }

  /**
   * Moves remote branches to the given commits, in one push with any other refspecs. The commit '' deletes a branch.
   */
  async setRemoteBranches(commitByBranch: Record<string, string>, ...otherRefspecs: string[]): Promise<void> {
    const lastSeen = (branch: string): string => this.remoteBranches.get(branch) ?? '';
    const updates = Object.entries(commitByBranch).filter(([branch, commit]) => lastSeen(branch) !== commit);
    if (updates.length === 0 && otherRefspecs.length === 0) return;

    const refspecs = updates.map(([branch, commit]) => `${commit}:refs/heads/${branch}`);
    const conditions = updates.map(([branch]) => `--force-with-lease=refs/heads/${branch}:${lastSeen(branch)}`);
    await this.push([...otherRefspecs, ...refspecs], ...conditions);

    for (const [branch, commit] of updates) {
      if (commit) this.remoteBranches.set(branch, commit);
      else this.remoteBranches.delete(branch);
    }
  }

  async push(refspecs: string[], ...flags: string[]): Promise<void> {
    await callRemote(this.options, () =>
      this.git.write(['push', '--quiet', '--no-follow-tags', ...flags, 'origin', ...refspecs]),
    );
  }

  /** When a person is there, hooks run, and the clone's own pre-push hook uploads these files. */
  private async pushLfsFiles(commit: string): Promise<void> {
    if (this.options.isAttended || !(await usesLfs(this.git))) return;
    await callRemote(this.options, () => this.git.write(['lfs', 'push', 'origin', commit]));
  }

  private async archiveAndSetBranches(commits: ItemCommit[], commitByBranch: Record<string, string>): Promise<void> {
    const newRefs: { ref: string; commit: string }[] = [];
    for (const [item, commit] of commits) {
      if (!(await this.isArchived(item, commit))) newRefs.push({ ref: this.archiveRefOf(item, commit), commit });
    }
    await this.setRemoteBranches(commitByBranch, ...newRefs.map(({ ref, commit }) => `${commit}:${ref}`));
    for (const { ref, commit } of newRefs) await retryGit(() => this.git.write(['update-ref', ref, commit]));
  }
}

/**
 * Whether a push failed because the remote branch has moved since it was last seen. A retry would fail the same way.
 */
export function isStalePush(error: unknown): boolean {
  return error instanceof GitError && /\((stale info|non-fast-forward|fetch first)\)/.test(error.message);
}

/** Whether the remote was reached and refused a push, as a hook or a branch's protection does. */
export function isRefusedPush(error: unknown): boolean {
  return error instanceof GitError && error.message.includes('[remote rejected]');
}

/** Git for the clone that `dir` is in. It throws unless there is such a clone, with a remote named `origin`. */
async function openGit(dir: string, options: CloneOptions): Promise<Git> {
  const git = new Git(dir, options);
  const { code, stdout, stderr } = await git.tryRun(['remote', 'get-url', 'origin']);
  if (code !== 0) {
    if (!/No such remote/.test(stderr)) throw new GitError(`${dir} is not in a git clone: ${stderr.trim()}`);
    throw new GitError(
      `The clone ${dir} has no remote named origin. A folder will do: \`git clone --bare . ../origin.git && git remote add origin ../origin.git\``,
    );
  }

  const originUrl = stdout.trim();
  if (isAbsolute(originUrl) || HOME_PATH_OR_ADDRESS.test(originUrl)) return git;

  // Git would resolve a relative path from each worktree's own folder, so the path is made absolute.
  const commonDir = await git.read(['rev-parse', '--path-format=absolute', '--git-common-dir']);
  const absoluteUrl = resolve(commonDir.replace(/\/\.git$/, ''), originUrl);
  return new Git(dir, { ...options, config: [`url.${absoluteUrl}.insteadOf=${originUrl}`] });
}

async function findDefaultBranch(git: Git): Promise<string> {
  const remoteHead = await git.read(['ls-remote', '--symref', 'origin', 'HEAD']);
  const headBranch = HEAD_BRANCH.exec(remoteHead)?.[1];
  if (headBranch) return headBranch;

  // A bare repository's HEAD may name a branch that nobody pushed. Agents' and bundles' branches have a slash.
  const lines = await git.readLines(['ls-remote', '--heads', 'origin']);
  const candidates = lines.flatMap((line) => BRANCH_WITHOUT_SLASH.exec(line)?.[1] ?? []);
  const branch = candidates.length === 1 ? candidates[0] : candidates.find((name) => name === 'main');
  if (branch) return branch;
  throw new GitError('origin has no default branch; push one, or name it with `wakeline board configure --base`');
}

function callRemote<T>({ wrapRemoteCall }: CloneOptions, call: () => Promise<T>): Promise<T> {
  return wrapRemoteCall ? wrapRemoteCall(() => retryGit(call)) : retryGit(call);
}

function retryGit<T>(call: () => Promise<T>): Promise<T> {
  return pRetry(call, {
    ...RETRY_BACKOFF,
    shouldRetry: ({ error }) => error instanceof GitError && !isStalePush(error),
  });
}
