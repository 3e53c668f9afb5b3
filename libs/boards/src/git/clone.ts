import { isAbsolute, resolve } from 'node:path';
import pRetry from 'p-retry';
import { Git, GitError, type GitOptions } from './git.js';
import { usesLfs } from './lfs.js';

const BACKOFF = { retries: 3, minTimeout: 170, randomize: true };
const TRACKING = 'refs/remotes/origin/';

type Kept = readonly [item: string, commit: string];

export interface CloneOptions extends GitOptions {
  /** Wraps each exchange with the remote, with its retries. */
  aroundRemote?: (<T>(exchange: () => Promise<T>) => Promise<T>) | undefined;
}

/** Another try would be answered the same. */
export function isStale(error: unknown): boolean {
  return error instanceof GitError && /\((stale info|non-fast-forward|fetch first)\)/.test(error.message);
}

/** The remote was reached and said no, as a hook or a branch's protection does. */
export function isRefused(error: unknown): boolean {
  return error instanceof GitError && error.message.includes('[remote rejected]');
}

/** A board's clone, and its `origin`. It moves or deletes a branch only from where it was last seen. */
export class Clone {
  /** The remote's branches, as of the last fetch and our own pushes since. */
  branches = new Map<string, string>();

  private constructor(
    readonly git: Git,
    readonly board: string,
    /** The base's name. */
    readonly base: string,
    private readonly options: CloneOptions,
  ) {}

  static async open(
    dir: string,
    { id, base }: { id: string; base?: string | undefined },
    options: CloneOptions,
  ): Promise<Clone> {
    let git = new Git(dir, options);
    const { code, stdout, stderr } = await git.attempt(['remote', 'get-url', 'origin']);
    if (code !== 0)
      throw new GitError(
        /No such remote/.test(stderr)
          ? `The clone ${dir} has no remote named origin. A folder will do: \`git clone --bare . ../origin.git && git remote add origin ../origin.git\``
          : `${dir} is not in a git clone: ${stderr.trim()}`,
      );
    const url = stdout.trim();
    if (!isAbsolute(url) && !/^~|:/.test(url)) {
      // Git would look for it from each worktree's own folder.
      const common = await git.read(['rev-parse', '--path-format=absolute', '--git-common-dir']);
      git = new Git(dir, {
        ...options,
        config: [`url.${resolve(common.replace(/\/\.git$/, ''), url)}.insteadOf=${url}`],
      });
    }
    if ((await git.read(['rev-parse', '--is-shallow-repository'])) === 'true')
      await git.write(['fetch', '--quiet', '--unshallow', 'origin']);
    return new Clone(git, id, base ?? (await onRemote(options, () => defaultBranch(git))), options);
  }

  /** The base's commit. */
  get tip(): string {
    const tip = this.branches.get(this.base);
    if (!tip)
      throw new GitError(
        `origin has no branch ${this.base}; push it, or name another with \`wakeline board configure --base\``,
      );
    return tip;
  }

  /** The ref that has the base's commit as of anyone's last fetch in this clone. */
  get baseRef(): string {
    return TRACKING + this.base;
  }

  async fetch(): Promise<void> {
    await onRemote(this.options, () =>
      this.git.write(['fetch', '--quiet', '--prune', '--no-tags', 'origin', `+refs/heads/*:${TRACKING}*`]),
    );
    this.branches = await this.refs(TRACKING);
  }

  async refs(prefix: string): Promise<Map<string, string>> {
    const lines = await this.git.lines(['for-each-ref', '--format=%(refname) %(objectname)', prefix]);
    return new Map(lines.map((line) => line.slice(prefix.length).split(' ') as [string, string]));
  }

  archiveRef(item: string, commit: string): string {
    return `refs/archive/${this.board}/${item}/${commit}`;
  }

  async isArchived(item: string, commit: string): Promise<boolean> {
    return (await this.git.commitOf(this.archiveRef(item, commit))) !== undefined;
  }

  /** Puts commits on the remote under refs that nothing moves or deletes. A local ref says that this was done. */
  archive(...all: Kept[]): Promise<void> {
    return this.pushArchives(all, {});
  }

  /** It is in this clone alone, and names work that the board has no record of. */
  keptRef(item: string, commit: string): string {
    return `refs/wakeline/kept/${this.board}/${item}/${commit}`;
  }

  async isKept(item: string, commit: string): Promise<boolean> {
    return (await this.git.commitOf(this.keptRef(item, commit))) !== undefined;
  }

  async keepHere(item: string, commit: string): Promise<string> {
    await this.git.write(['update-ref', this.keptRef(item, commit), commit]);
    return this.keptRef(item, commit);
  }

  /** Keeps a commit here, and archives it if the remote lets it. It says where the commit is, for a person. */
  async keep(item: string, commit: string): Promise<string> {
    const ref = await this.keepHere(item, commit);
    try {
      await this.pushLargeFiles(commit);
      await this.archive([item, commit]);
      return this.archiveRef(item, commit);
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      return `${ref}, in this clone alone, as the push failed`;
    }
  }

  /** The remote's branch that leaves no room for this one: git can't have both `a` and `a/b`. */
  inWayOf(branch: string): string | undefined {
    return [...this.branches.keys()].find((other) => branch.startsWith(`${other}/`) || other.startsWith(`${branch}/`));
  }

  /** Gets a commit that no branch may have any more, and says whether it is here now. */
  async obtain(item: string, commit: string): Promise<boolean> {
    if (await this.git.commitOf(commit)) return true;
    const ref = this.archiveRef(item, commit);
    if (!(await onRemote(this.options, () => this.git.read(['ls-remote', 'origin', ref])))) return false;
    await onRemote(this.options, () => this.git.write(['fetch', '--quiet', '--no-tags', 'origin', `${ref}:${ref}`]));
    return true;
  }

  /** Sets branches in one push. An empty commit deletes one. */
  async setBranches(wanted: Record<string, string>, ...refspecs: string[]): Promise<void> {
    const moves = Object.entries(wanted).filter(([branch, commit]) => (this.branches.get(branch) ?? '') !== commit);
    if (moves.length + refspecs.length === 0) return;
    await this.push(
      [...refspecs, ...moves.map(([branch, commit]) => `${commit}:refs/heads/${branch}`)],
      ...moves.map(([branch]) => `--force-with-lease=refs/heads/${branch}:${this.branches.get(branch) ?? ''}`),
    );
    for (const [branch, commit] of moves)
      if (commit) this.branches.set(branch, commit);
      else this.branches.delete(branch);
  }

  /** Pushes an item's work. What its branch had is archived first, unless the new commit contains it. */
  async save(item: string, branch: string, commit: string): Promise<void> {
    const was = this.branches.get(branch);
    if (was && !(await this.git.contains(commit, was))) await this.archive([item, was]);
    if (was !== commit) await this.pushLargeFiles(commit);
    await this.pushArchives([[item, commit]], { [branch]: commit });
  }

  /** With a person there, the clone's own hook does this. */
  private async pushLargeFiles(commit: string): Promise<void> {
    if (this.options.attended || !(await usesLfs(this.git))) return;
    await onRemote(this.options, () => this.git.write(['lfs', 'push', 'origin', commit]));
  }

  private async pushArchives(all: Kept[], branches: Record<string, string>): Promise<void> {
    const owed: [ref: string, commit: string][] = [];
    for (const [item, commit] of all)
      if (!(await this.isArchived(item, commit))) owed.push([this.archiveRef(item, commit), commit]);
    await this.setBranches(branches, ...owed.map(([ref, commit]) => `${commit}:${ref}`));
    for (const pair of owed) await retried(() => this.git.write(['update-ref', ...pair]));
  }

  async push(refspecs: string[], ...flags: string[]): Promise<void> {
    await onRemote(this.options, () =>
      this.git.write(['push', '--quiet', '--no-follow-tags', ...flags, 'origin', ...refspecs]),
    );
  }
}

function onRemote<T>({ aroundRemote }: CloneOptions, work: () => Promise<T>): Promise<T> {
  return aroundRemote ? aroundRemote(() => retried(work)) : retried(work);
}

function retried<T>(work: () => Promise<T>): Promise<T> {
  return pRetry(work, { ...BACKOFF, shouldRetry: ({ error }) => error instanceof GitError && !isStale(error) });
}

async function defaultBranch(git: Git): Promise<string> {
  const named = /^ref: refs\/heads\/(\S+)\tHEAD\n\w+\tHEAD/.exec(
    await git.read(['ls-remote', '--symref', 'origin', 'HEAD']),
  )?.[1];
  if (named) return named;
  // A bare repository's HEAD may name a branch that nobody pushed. Agents' and bundles' branches have a slash.
  const plain = (await git.lines(['ls-remote', '--heads', 'origin'])).flatMap(
    (line) => /\trefs\/heads\/([^/]+)$/.exec(line)?.[1] ?? [],
  );
  const only = plain.length === 1 ? plain[0] : plain.find((name) => name === 'main');
  if (only) return only;
  throw new GitError('origin has no default branch; push one, or name it with `wakeline board configure --base`');
}
