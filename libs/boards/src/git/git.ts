import { WakelineError } from '@wakeline/domain';
import { runToEnd, withoutLocationVariables } from '@wakeline/process';
import { formatCommandLine } from './command-line.js';

const TIMEOUT_MS = 600_000;
const MAX_ERROR_CHARS = 2000;
/** Git's own exit code for a fatal error. It stands in when git was killed, and so has no code. */
const FATAL_EXIT_CODE = 128;
/**
 * With no person there, no hook runs, since it could be one that an agent has just written. Git also reuses no recorded
 * resolution of a conflict (`rerere`).
 */
const UNATTENDED_CONFIG = ['core.hooksPath=/dev/null', 'rerere.enabled=false'];
/** The `user:password@` of a URL. */
const URL_CREDENTIALS = /(?<=:\/\/)[^\s/]*@/g;
const HINT_LINES = /^hint:.*\n/gm;

/** Controls the calls that are made to git, to a forge and to the board. */
export interface EffectOptions {
  /** If this is set, each operation that would change anything is only passed to it. Reads are still made. */
  dryRun?: ((operation: string) => void) | undefined;
  /** Awaited before each call. If it rejects, the call is not made. */
  beforeCall?: (() => Promise<void>) | undefined;
  /** Awaited after each call to git or a forge. */
  afterCall?: ((operation: string) => unknown) | undefined;
}

export interface GitOptions extends EffectOptions {
  env?: Record<string, string | undefined> | undefined;
  /**
   * The variables that `Git.at` has set. Unlike inherited variables, they reach git even if they point to a part of a
   * repository, as GIT_INDEX_FILE does.
   */
  ownEnv?: Record<string, string> | undefined;
  /** Whether a person is there, who can type a password and wants their own hooks to run. */
  isAttended?: boolean | undefined;
  /** Git's settings, each as `name=value`. */
  config?: string[];
}

/** Runs git commands in one folder. No shell reads their arguments. */
export class Git {
  constructor(
    readonly dir: string,
    readonly options: GitOptions,
  ) {}

  /** Git with the same options in the given folder, and with more environment variables. */
  at(dir: string, env?: Record<string, string>): Git {
    const { env: inherited = process.env, ownEnv } = this.options;
    return new Git(dir, { ...this.options, env: { ...inherited, ...env }, ownEnv: { ...ownEnv, ...env } });
  }

  /** Git in the same folder, where commits get this name if git has no identity configured. */
  async withFallbackIdentity(name: string): Promise<Git> {
    const hasIdentity = await this.succeeds(['-c', 'user.useConfigOnly=true', 'var', 'GIT_COMMITTER_IDENT']);
    if (hasIdentity) return this;
    const email = `${name}@wakeline.invalid`;
    return this.at(this.dir, {
      GIT_AUTHOR_NAME: name,
      GIT_AUTHOR_EMAIL: email,
      GIT_COMMITTER_NAME: name,
      GIT_COMMITTER_EMAIL: email,
    });
  }

  /** Runs a command, even in a dry run. A command that fails returns its exit code, and does not throw. */
  async tryRun(args: readonly string[], input = ''): Promise<{ code: number; stdout: string; stderr: string }> {
    const { options } = this;
    const { env = process.env, ownEnv, config = [] } = options;
    await options.beforeCall?.();

    const settings = options.isAttended ? config : [...config, ...UNATTENDED_CONFIG];
    const configFlags = settings.flatMap((setting) => ['-c', setting]);
    const { code, stdout, stderr, failure } = await runToEnd(['git', ...configFlags, ...args], {
      cwd: this.dir,
      // Only the folder may decide which repository is meant, even when a hook of another repository runs Wakeline.
      env: withoutLocationVariables(env),
      // Callers match git's messages in English, and git must not wait for an editor.
      ownEnv: { ...ownEnv, LC_ALL: 'C', GIT_EDITOR: 'true', ...(!options.isAttended && { GIT_TERMINAL_PROMPT: '0' }) },
      stdin: input || undefined,
      timeoutMs: TIMEOUT_MS,
      // Git stays in this process group, since it may ask for a password, and leaves lock files behind if it is killed.
      sharesGroup: true,
    }).catch((error: NodeJS.ErrnoException) => {
      if (error.code === 'ENOENT') throw new GitError(`git is not installed, or there is no folder ${this.dir}`);
      throw new GitError(`git could not be started: ${error.message}`);
    });

    await options.afterCall?.(`git ${args[0]}`);
    return { code: failure ? code || FATAL_EXIT_CODE : 0, stdout, stderr: stderr || (failure ?? '') };
  }

  async succeeds(args: readonly string[]): Promise<boolean> {
    const { code } = await this.tryRun(args);
    return code === 0;
  }

  /** Runs a command, even in a dry run, and returns its output. It throws `GitError` if the command fails. */
  async read(args: readonly string[], input?: string): Promise<string> {
    const { code, stdout, stderr } = await this.tryRun(args, input);
    if (code !== 0) throw new GitError(`git ${args[0]} failed: ${stderr.replace(HINT_LINES, '').trim()}`);
    return stdout.trimEnd();
  }

  async readLines(args: readonly string[]): Promise<string[]> {
    const output = await this.read(args);
    return output.split('\n').filter(Boolean);
  }

  /** For a command with the flag `-z`, which ends each entry of its output with a NUL. */
  async readEntries(args: readonly string[]): Promise<string[]> {
    const output = await this.read(args);
    return output.split('\0').filter(Boolean);
  }

  /** Like `read`, for a command that changes something. A dry run only reports the command, and returns ''. */
  async write(args: readonly string[], input?: string): Promise<string> {
    const { dryRun } = this.options;
    if (!dryRun) return this.read(args, input);
    dryRun(formatCommandLine(['git', ...args]));
    return '';
  }

  /** The commit that a full ref, `HEAD` or a hash names, if this repository has that commit. */
  async commitOf(name: string): Promise<string | undefined> {
    const { stdout } = await this.tryRun(['rev-parse', '--quiet', '--verify', `${name}^{commit}`]);
    return stdout.trim() || undefined;
  }

  treeOf(commit: string): Promise<string> {
    return this.read(['rev-parse', `${commit}^{tree}`]);
  }

  /** The best common ancestor of two commits, if they have any. */
  async mergeBaseOf(one: string, other: string): Promise<string | undefined> {
    const { stdout } = await this.tryRun(['merge-base', one, other]);
    return stdout.trim() || undefined;
  }

  /** Whether `earlier` is in the history of `later`. It is also false if this repository lacks either commit. */
  async contains(later: string, earlier: string): Promise<boolean> {
    return later === earlier || this.succeeds(['merge-base', '--is-ancestor', earlier, later]);
  }

  /** What merging two commits would give: a tree, and the files that conflict. It touches no worktree. */
  async previewMerge(ours: string, theirs: string): Promise<{ tree: string; conflicts: string[] }> {
    const flags = ['--write-tree', '--name-only', '--no-messages', '-z'];
    const { code, stdout, stderr } = await this.tryRun(['merge-tree', ...flags, ours, theirs]);
    const [tree = '', ...files] = stdout.split('\0').filter(Boolean);
    if (/unrelated histories/.test(stderr)) return { tree, conflicts: ['(the two have no history in common)'] };
    if (code > 1 || !tree) throw new GitError(`git merge-tree failed; boards need git 2.38 or later: ${stderr.trim()}`);

    // The exit code 1 means a conflict. Git names no file if the conflict is over a renamed folder.
    const isFolderConflict = code === 1 && files.length === 0;
    return { tree, conflicts: isFolderConflict ? ['(a renamed folder)'] : files };
  }

  /** Returns undefined if HEAD is detached. */
  async currentBranch(): Promise<string | undefined> {
    const { stdout } = await this.tryRun(['symbolic-ref', '--quiet', 'HEAD']);
    return stdout.trim().slice('refs/heads/'.length) || undefined;
  }
}

export class GitError extends WakelineError {
  constructor(message: string) {
    // A remote's URL may hold a password or a token.
    super('conflict', message.replace(URL_CREDENTIALS, '').slice(0, MAX_ERROR_CHARS), { reason: 'git_failed' });
  }
}
