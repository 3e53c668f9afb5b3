import { execFile } from 'node:child_process';
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { tempDir } from '../../support/scope.js';
import type { RemoteContents } from '../history.js';

/** The id of the one board that the suite uses. */
export const BOARD_ID = 'work';
const BASE_BRANCH = 'main';
const BAD_ITEM_PREFIX = 'bad-';
/** The board's check fails if a bad item's file is present. It sleeps so that faults can strike while it runs. */
const CHECK_COMMAND = ['sh', '-c', `sleep 0.2; ! ls | grep ^${BAD_ITEM_PREFIX}`];
const BUNDLER_POLL_MS = 2000;
/** With these variables, git reads none of the developer's own settings. */
const ISOLATED_GIT_ENV = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
const MAX_GIT_OUTPUT_BYTES = 2 ** 26;

/** A real git repository for a board under test: a bare remote, and clones of it. No fault touches them. */
export class Repository {
  private readonly remoteDir = tempDir();

  /** Creates the remote, with one empty commit on the base branch. */
  static async create(): Promise<Repository> {
    const repository = new Repository();
    await git(repository.remoteDir, 'init', '--bare', `--initial-branch=${BASE_BRANCH}`);
    const dir = await repository.clone('founder');
    await git(dir, 'commit', '--allow-empty', '--message', 'Begin');
    await git(dir, 'push', 'origin', `HEAD:refs/heads/${BASE_BRANCH}`);
    return repository;
  }

  /** Returns the folder of a new clone. */
  async clone(author: string): Promise<string> {
    const dir = tempDir();
    await git(dir, 'clone', '-c', `user.name=${author}`, '-c', `user.email=${author}@example.com`, this.remoteDir, '.');
    return dir;
  }

  /** Returns the environment of a worker that bundles the board, in a clone of its own. */
  async createWorkerEnv(workerName: string): Promise<Record<string, string>> {
    const boardsFile = join(tempDir(), 'boards.json');
    const clone = await this.clone(workerName);
    const settings = { clone, check: CHECK_COMMAND, pollMs: BUNDLER_POLL_MS };
    writeFileSync(boardsFile, JSON.stringify({ boards: { [BOARD_ID]: settings } }));
    return { ...ISOLATED_GIT_ENV, WAKELINE_BOARDS_FILE: boardsFile };
  }

  /**
   * Commits an item's change in a clone, on the base or on an earlier attempt. Pushes the commit, and returns its id.
   */
  async commitAndPush(cloneDir: string, item: string, branch: string, earlierCommit: string | null): Promise<string> {
    await git(cloneDir, 'fetch', '--quiet', 'origin', earlierCommit ?? BASE_BRANCH);
    await git(cloneDir, 'switch', '--quiet', '--detach', 'FETCH_HEAD');

    // A good item never gets a second commit here, so a second commit on the base can only be the bundler's mistake.
    if (!earlierCommit || isBadItem(item)) {
      appendFileSync(join(cloneDir, item), `${branch}\n`);
      await git(cloneDir, 'add', item);
      await git(cloneDir, 'commit', '--quiet', '--message', item);
    }

    await git(cloneDir, 'push', '--quiet', 'origin', `HEAD:refs/heads/${branch}`);
    return git(cloneDir, 'rev-parse', 'HEAD');
  }

  async readRemote(): Promise<RemoteContents> {
    const linesOf = async (...args: string[]): Promise<string[]> => (await git(this.remoteDir, ...args)).split('\n');
    return {
      reachable: await linesOf('rev-list', '--all'),
      subjects: await linesOf('log', '--format=%s', BASE_BRANCH),
      files: await linesOf('ls-tree', '--name-only', BASE_BRANCH),
    };
  }
}

export function itemIdOf(number: number, isBad: boolean): string {
  return `${isBad ? BAD_ITEM_PREFIX : 'good-'}${number}`;
}

/** Whether the item's change fails the board's check. */
export function isBadItem(item: string): boolean {
  return item.startsWith(BAD_ITEM_PREFIX);
}

async function git(cwd: string, ...args: string[]): Promise<string> {
  const env = { PATH: process.env.PATH, ...ISOLATED_GIT_ENV };
  const { stdout } = await promisify(execFile)('git', args, { cwd, env, maxBuffer: MAX_GIT_OUTPUT_BYTES });
  return stdout.trim();
}
