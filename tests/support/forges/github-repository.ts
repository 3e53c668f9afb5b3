import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from '../scope.js';
import { git } from './tools.js';
import type { MergeMethod, Reviewer } from './world.js';

/** A keyword that closes an issue, such as "Fixes #12". The group is the issue's number. */
const CLOSING_KEYWORD = /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+#(\d+)\b/gi;

/** An issue, or the part of a pull request that is like an issue. */
export interface Entry {
  number: number;
  title: string;
  body: string;
  open: boolean;
  labels: Set<string>;
  assigned: boolean;
  /** The HTTP status of a request for the issue, once it is transferred (301) or deleted (410). */
  gone?: 301 | 410;
}

export interface Pull extends Entry {
  branch: string;
  base: string;
  head: string;
  mergeCommit?: string;
  reviews: { by: Reviewer; state: string; commit: string }[];
  /** While it is in the merge queue: the commit that the queue checks. */
  queueCommit?: string | undefined;
  /** Each time that the pull request has left the merge queue. */
  removals: { reason: string; commit: string | undefined }[];
}

export interface CheckRun {
  name: string;
  /** The slug of the app that made it. `github-actions` unless given. */
  app?: string;
  /** For GitHub Actions: the id of its workflow. 1 unless given. */
  workflow?: number;
  /** The id of its check suite. Each run of a workflow has a suite of its own. 1 unless given. */
  suite?: number;
  /** A run with no conclusion is in progress. */
  conclusion?: string;
  summary?: string;
}

export type StoredCheckRun = CheckRun &
  Required<Pick<CheckRun, 'app' | 'workflow' | 'suite'>> & { id: number; commit: string };

/** An error response of the mock GitHub. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/**
 * The mock GitHub's state of one repository: its issues, pull requests and checks, on top of a real bare git
 * repository.
 */
export class Repository {
  private readonly dir = tempDir();
  readonly bareDir = join(this.dir, 'repository.git');
  /** Issues and pull requests share their numbers. */
  readonly entries: (Entry | Pull)[] = [];
  readonly statuses: { commit: string; name: string; state: string; text: string }[] = [];
  readonly checkRuns: StoredCheckRun[] = [];
  hasMergeQueue = false;
  methods: MergeMethod[] = ['merge', 'rebase', 'squash'];
  private branches = new Map<string, string>();

  constructor(readonly defaultBranch: string) {
    git(this.dir, 'init', '--bare', `--initial-branch=${defaultBranch}`, this.bareDir);
    writeFileSync(join(this.dir, 'README.md'), '# A repository\n');
    git(this.dir, '--git-dir', this.bareDir, '--work-tree=.', 'add', 'README.md');
    git(this.dir, '--git-dir', this.bareDir, '--work-tree=.', 'commit', '--message=Initial commit');
    rmSync(join(this.bareDir, 'index'));
    this.followPushes();
  }

  get pulls(): Pull[] {
    return this.entries.filter(isPull);
  }

  entry(number: number): Entry {
    const entry = this.entries[number - 1];
    if (!entry) throw new Refusal(404, 'Not Found');
    if (entry.gone) throw new Refusal(entry.gone, entry.gone === 301 ? 'Moved Permanently' : 'This issue was deleted');
    return entry;
  }

  pull(number: number): Pull {
    const entry = this.entry(number);
    if (!isPull(entry)) throw new Refusal(404, 'Not Found');
    return entry;
  }

  openIssue(title: string, body = '', labels: string[] = [], assigned = false): Entry {
    if (title.length > 256 || body.length > 65_536) throw new Refusal(422, 'Validation Failed');
    const entry = { number: this.entries.length + 1, title, body, open: true, labels: new Set(labels), assigned };
    this.entries.push(entry);
    return entry;
  }

  openPull(branch: string, base: string, title: string, body = ''): Pull {
    const head = this.branches.get(branch);
    if (!head || !this.branches.has(base)) throw new Refusal(422, 'Validation Failed');
    if (this.pulls.some((pull) => pull.open && pull.branch === branch && pull.base === base)) {
      throw new Refusal(422, `A pull request already exists for ${branch}.`);
    }
    if (this.contains(base, head)) throw new Refusal(422, `No commits between ${base} and ${branch}`);
    const pull = Object.assign(this.openIssue(title, body), { branch, base, head, reviews: [], removals: [] });
    this.git('update-ref', `refs/pull/${pull.number}/head`, head);
    return pull;
  }

  addCheckRun(commit: string, run: CheckRun): void {
    this.checkRuns.push({
      app: 'github-actions',
      workflow: 1,
      suite: 1,
      ...run,
      commit,
      id: this.checkRuns.length + 1,
    });
  }

  /** Adds a pull request to the merge queue. */
  enqueue(pull: Pull, head = pull.head): void {
    if (!this.hasMergeQueue) throw new Refusal(422, `No merge queue found for branch '${pull.base}'`);
    if (!pull.open) throw new Refusal(422, 'Pull request is closed');
    if (pull.queueCommit) throw new Refusal(422, 'Pull request is already in the queue');
    if (head !== pull.head) throw new Refusal(422, 'expected head oid does not match the current head oid');
    const tree = this.git('merge-tree', '--write-tree', pull.base, head);
    pull.queueCommit = this.git('commit-tree', '-p', pull.base, '-p', head, '-m', `Queue #${pull.number}`, tree);
  }

  /**
   * Takes a pull request out of the merge queue. GitHub's timeline has a removal for a merge too, and only a failure
   * names the commit that was checked.
   */
  dequeue(pull: Pull, reason: 'merged' | 'failed_checks' | 'manual'): void {
    if (!pull.queueCommit) throw new Error(`Pull request ${pull.number} is not in the merge queue.`);
    pull.removals.push({ reason, commit: reason === 'failed_checks' ? pull.queueCommit : undefined });
    pull.queueCommit = undefined;
    if (reason === 'merged') this.merge(pull, 'merge');
  }

  merge(pull: Pull, method: MergeMethod, head = pull.head): string {
    if (!pull.open) throw new Refusal(405, 'Pull Request is not mergeable');
    if (head !== pull.head) throw new Refusal(409, 'Head branch was modified. Review and try the merge again.');
    if (!this.methods.includes(method)) throw new Refusal(405, `${method} merges are not allowed on this repository.`);

    const work = join(this.dir, 'merging');
    git(this.dir, 'clone', '--shared', `--branch=${pull.base}`, this.bareDir, work);
    try {
      if (method === 'merge') {
        git(work, 'merge', '--no-ff', `--message=Merge pull request #${pull.number} from ${pull.branch}`, head);
      } else if (method === 'rebase') {
        git(work, 'rebase', '--force-rebase', `origin/${pull.base}`, head);
      } else {
        git(work, 'merge', '--squash', head);
        git(work, 'commit', '--allow-empty', `--message=${pull.title} (#${pull.number})`);
      }
      git(work, 'push', 'origin', `HEAD:refs/heads/${pull.base}`);
      const commit = git(work, 'rev-parse', 'HEAD');
      this.markMerged(pull, commit);
      this.followPushes();
      return commit;
    } catch {
      throw new Refusal(405, 'Pull Request is not mergeable');
    } finally {
      rmSync(work, { recursive: true });
    }
  }

  /**
   * Does what GitHub does after a push: updates pull requests and closes issues. git writes straight to the disk, so
   * this must be called before every read.
   */
  followPushes(): void {
    const before = this.branches;
    const lines = this.git('for-each-ref', '--format=%(refname:lstrip=2) %(objectname)', 'refs/heads').split('\n');
    this.branches = new Map(lines.map((line) => line.split(' ') as [string, string]));

    for (const pull of this.pulls.filter(({ open }) => open)) this.updatePull(pull, before.get(pull.base));

    const from = before.get(this.defaultBranch);
    const to = this.branches.get(this.defaultBranch);
    if (from && to && from !== to) this.closeByKeywords(this.git('log', '--format=%B', `${from}..${to}`));
  }

  /** Follows an open pull request's branch. It is merged once its base contains it, and closed if either branch is gone. */
  private updatePull(pull: Pull, previousBase: string | undefined): void {
    const head = this.branches.get(pull.branch);
    const base = this.branches.get(pull.base);
    if (head && head !== pull.head) {
      pull.head = head;
      this.git('update-ref', `refs/pull/${pull.number}/head`, head);
    }
    if (base && base !== previousBase && this.contains(pull.base, pull.head)) this.markMerged(pull, base);
    else if (!head || !base) pull.open = false;
  }

  private markMerged(pull: Pull, mergeCommit: string): void {
    Object.assign(pull, { open: false, mergeCommit });
    if (pull.base === this.defaultBranch) this.closeByKeywords(pull.body);
  }

  private closeByKeywords(text: string): void {
    for (const [, number] of text.matchAll(CLOSING_KEYWORD)) {
      const entry = this.entries[Number(number) - 1];
      if (entry && !isPull(entry)) entry.open = false;
    }
  }

  private contains(branch: string, commit: string): boolean {
    return this.git('rev-list', '--max-count=1', `refs/heads/${branch}..${commit}`) === '';
  }

  private git(...args: string[]): string {
    return git(this.dir, '--git-dir', this.bareDir, ...args);
  }
}

export function isPull(entry: Entry): entry is Pull {
  return 'branch' in entry;
}
