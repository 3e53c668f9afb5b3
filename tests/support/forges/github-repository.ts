import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from '../scope.js';
import { git } from './tools.js';
import type { MergeMethod, Reviewer } from './world.js';

const CLOSING = /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+#(\d+)\b/gi;

export interface Entry {
  number: number;
  title: string;
  body: string;
  open: boolean;
  labels: Set<string>;
  assigned: boolean;
  /** The status that it answers with once it is deleted or transferred. */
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
  /** Each time that it has left the merge queue. */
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
  /** It is in progress while it has none. */
  conclusion?: string;
  summary?: string;
}

export type StoredCheckRun = CheckRun &
  Required<Pick<CheckRun, 'app' | 'workflow' | 'suite'>> & { id: number; commit: string };

/** An answer other than success. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** What GitHub keeps of one repository, over a real bare one. */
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

  enqueue(pull: Pull, head = pull.head): void {
    if (!this.hasMergeQueue) throw new Refusal(422, `No merge queue found for branch '${pull.base}'`);
    if (!pull.open) throw new Refusal(422, 'Pull request is closed');
    if (pull.queueCommit) throw new Refusal(422, 'Pull request is already in the queue');
    if (head !== pull.head) throw new Refusal(422, 'expected head oid does not match the current head oid');
    const tree = this.git('merge-tree', '--write-tree', pull.base, head);
    pull.queueCommit = this.git('commit-tree', '-p', pull.base, '-p', head, '-m', `Queue #${pull.number}`, tree);
  }

  /** The timeline has a removal for a merge too. Only a failure names the commit that was checked. */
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

  /** Does what GitHub does after a push. git writes straight to the disk, so this comes before every look. */
  followPushes(): void {
    const before = this.branches;
    const lines = this.git('for-each-ref', '--format=%(refname:lstrip=2) %(objectname)', 'refs/heads').split('\n');
    this.branches = new Map(lines.map((line) => line.split(' ') as [string, string]));
    for (const pull of this.pulls.filter(({ open }) => open)) {
      const [head, base] = [this.branches.get(pull.branch), this.branches.get(pull.base)];
      if (head && head !== pull.head) this.git('update-ref', `refs/pull/${pull.number}/head`, (pull.head = head));
      if (base && base !== before.get(pull.base) && this.contains(pull.base, pull.head)) this.markMerged(pull, base);
      else if (!head || !base) pull.open = false;
    }
    const [from, to] = [before.get(this.defaultBranch), this.branches.get(this.defaultBranch)];
    if (from && to && from !== to) this.closeByKeywords(this.git('log', '--format=%B', `${from}..${to}`));
  }

  private markMerged(pull: Pull, mergeCommit: string): void {
    Object.assign(pull, { open: false, mergeCommit });
    if (pull.base === this.defaultBranch) this.closeByKeywords(pull.body);
  }

  private closeByKeywords(text: string): void {
    for (const [, number] of text.matchAll(CLOSING)) {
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
