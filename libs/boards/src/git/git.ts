import { WakelineError } from '@wakeline/domain';
import { runToEnd, withoutPlaces } from '@wakeline/process';

const TIMEOUT_MS = 600_000;
const SAID_CHARS = 2000;

/** How git and a forge are to be touched. */
export interface Effects {
  /** With it, whatever would change anything is only told. Reads are still made. */
  dryRun?: ((operation: string) => void) | undefined;
  /** Waited for before each call. If it rejects, the call is not made. */
  before?: (() => Promise<void>) | undefined;
  /** Waited for after each call. */
  after?: ((operation: string) => unknown) | undefined;
}

export interface GitOptions extends Effects {
  env?: Record<string, string | undefined> | undefined;
  /** The variables that `at` has set. Unlike inherited ones, they may name a place, as GIT_INDEX_FILE does. */
  ownEnv?: Record<string, string> | undefined;
  /** Whether a person is there: to type a password, and to want their own hooks run. */
  attended?: boolean | undefined;
  /** Settings of git's, each as `name=value`. */
  config?: string[];
}

export class GitError extends WakelineError {
  constructor(message: string) {
    // A remote's URL may hold a password or a token.
    super('conflict', message.replace(/(?<=:\/\/)[^\s/]*@/g, '').slice(0, SAID_CHARS), { reason: 'git_failed' });
  }
}

/** For a person to read, or to paste into a shell. */
export function commandLine(words: readonly string[]): string {
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(' ');
}

/** Git in one folder. No shell reads its arguments. */
export class Git {
  constructor(
    readonly dir: string,
    readonly options: GitOptions,
  ) {}

  at(dir: string, env?: Record<string, string>): Git {
    const { env: inherited = process.env, ownEnv } = this.options;
    return new Git(dir, { ...this.options, env: { ...inherited, ...env }, ownEnv: { ...ownEnv, ...env } });
  }

  async attempt(args: readonly string[], input = ''): Promise<{ code: number; stdout: string; stderr: string }> {
    const { env = process.env, ownEnv, attended, before, after, config = [] } = this.options;
    await before?.();
    // Unattended, a hook could be one that an agent has just written.
    const quiet = attended ? [] : ['core.hooksPath=/dev/null', 'rerere.enabled=false'];
    const settings = [...config, ...quiet].flatMap((setting) => ['-c', setting]);
    const { code, stdout, stderr, failure } = await runToEnd(['git', ...settings, ...args], {
      cwd: this.dir,
      // The folder alone says which repository is meant, also when a hook of another repository runs Wakeline.
      env: withoutPlaces(env),
      ownEnv: { ...ownEnv, LC_ALL: 'C', GIT_EDITOR: 'true', ...(!attended && { GIT_TERMINAL_PROMPT: '0' }) },
      stdin: input || undefined,
      timeoutMs: TIMEOUT_MS,
      sharesGroup: true,
    }).catch((error: NodeJS.ErrnoException) => {
      if (error.code === 'ENOENT') throw new GitError(`git is not installed, or there is no folder ${this.dir}`);
      throw new GitError(`git could not be started: ${error.message}`);
    });
    await after?.(`git ${args[0]}`);
    return { code: failure ? code || 128 : 0, stdout, stderr: stderr || (failure ?? '') };
  }

  async read(args: readonly string[], input?: string): Promise<string> {
    const { code, stdout, stderr } = await this.attempt(args, input);
    if (code !== 0) throw new GitError(`git ${args[0]} failed: ${stderr.replace(/^hint:.*\n/gm, '').trim()}`);
    return stdout.trimEnd();
  }

  async lines(args: readonly string[]): Promise<string[]> {
    return (await this.read(args)).split('\n').filter(Boolean);
  }

  async write(args: readonly string[], input?: string): Promise<string> {
    const { dryRun } = this.options;
    dryRun?.(commandLine(['git', ...args]));
    return dryRun ? '' : this.read(args, input);
  }

  /** The commit that a full ref, `HEAD` or a hash names, if it is here. */
  async commitOf(name: string): Promise<string | undefined> {
    return (await this.attempt(['rev-parse', '--quiet', '--verify', `${name}^{commit}`])).stdout.trim() || undefined;
  }

  /** False too if either is not here. */
  async contains(later: string, earlier: string): Promise<boolean> {
    return later === earlier || (await this.attempt(['merge-base', '--is-ancestor', earlier, later])).code === 0;
  }

  /** What merging two commits would give: a tree, and the files that conflict. It touches no worktree. */
  async merge(ours: string, theirs: string): Promise<{ tree: string; conflicts: string[] }> {
    const { code, stdout, stderr } = await this.attempt([
      'merge-tree',
      '--write-tree',
      '--name-only',
      '--no-messages',
      '-z',
      ours,
      theirs,
    ]);
    const [tree = '', ...files] = stdout.split('\0').filter(Boolean);
    if (/unrelated histories/.test(stderr)) return { tree, conflicts: ['(the two have no history in common)'] };
    if (code > 1 || !tree) throw new GitError(`git merge-tree failed; boards need git 2.38 or later: ${stderr.trim()}`);
    return { tree, conflicts: code === 1 && files.length === 0 ? ['(a renamed folder)'] : files };
  }

  /** Nothing if HEAD is detached. */
  async branch(): Promise<string | undefined> {
    return (
      (await this.attempt(['symbolic-ref', '--quiet', 'HEAD'])).stdout.trim().slice('refs/heads/'.length) || undefined
    );
  }

  /** The same folder, where a commit has this name if git has none configured. */
  async as(name: string): Promise<Git> {
    const known = (await this.attempt(['-c', 'user.useConfigOnly=true', 'var', 'GIT_COMMITTER_IDENT'])).code === 0;
    const email = `${name}@wakeline.invalid`;
    const identity = {
      GIT_AUTHOR_NAME: name,
      GIT_AUTHOR_EMAIL: email,
      GIT_COMMITTER_NAME: name,
      GIT_COMMITTER_EMAIL: email,
    };
    return known ? this : this.at(this.dir, identity);
  }
}
