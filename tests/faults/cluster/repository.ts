import { execFile } from 'node:child_process';
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { tempDir } from '../../support/scope.js';
import type { Remote } from '../history.js';

export const BOARD_ID = 'work';
const BASE = 'main';
const BAD = 'bad-';
/** The sleep is long enough for faults to strike while it runs. */
const CHECK = ['sh', '-c', `sleep 0.2; ! ls | grep ^${BAD}`];
const POLL_MS = 2000;
/** Git reads none of the developer's own settings. */
const ISOLATED = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };

export function itemId(name: string, bad: boolean): string {
  return `${bad ? BAD : 'good-'}${name}`;
}

/** Whether the item's change fails the board's check. */
export function isBad(item: string): boolean {
  return item.startsWith(BAD);
}

async function git(cwd: string, ...args: string[]): Promise<string> {
  const env = { PATH: process.env.PATH, ...ISOLATED };
  return (await promisify(execFile)('git', args, { cwd, env, maxBuffer: 2 ** 26 })).stdout.trim();
}

/** The board's bare remote, and clones of it. No fault touches them. */
export class Repository {
  private readonly bare = tempDir();

  static async create(): Promise<Repository> {
    const repository = new Repository();
    await git(repository.bare, 'init', '--bare', `--initial-branch=${BASE}`);
    const dir = await repository.clone('founder');
    await git(dir, 'commit', '--allow-empty', '--message', 'Begin');
    await git(dir, 'push', 'origin', `HEAD:refs/heads/${BASE}`);
    return repository;
  }

  async clone(name: string): Promise<string> {
    const dir = tempDir();
    await git(dir, 'clone', '-c', `user.name=${name}`, '-c', `user.email=${name}@example.com`, this.bare, '.');
    return dir;
  }

  /** The environment of a worker that bundles the board, in a clone of its own. */
  async createWorkerEnv(name: string): Promise<Record<string, string>> {
    const [file, clone] = [join(tempDir(), 'boards.json'), await this.clone(name)];
    writeFileSync(file, JSON.stringify({ boards: { [BOARD_ID]: { clone, check: CHECK, pollMs: POLL_MS } } }));
    return { ...ISOLATED, WAKELINE_BOARDS_FILE: file };
  }

  /** Commits the item's change in a clone, on the base or on an earlier attempt, and pushes it. */
  async commitAndPush(dir: string, item: string, branch: string, earlier: string | null): Promise<string> {
    await git(dir, 'fetch', '--quiet', 'origin', earlier ?? BASE);
    await git(dir, 'switch', '--quiet', '--detach', 'FETCH_HEAD');
    // A good change stays one commit, so that a second on the base is the bundler's doing.
    if (!earlier || isBad(item)) {
      appendFileSync(join(dir, item), `${branch}\n`);
      await git(dir, 'add', item);
      await git(dir, 'commit', '--quiet', '--message', item);
    }
    await git(dir, 'push', '--quiet', 'origin', `HEAD:refs/heads/${branch}`);
    return git(dir, 'rev-parse', 'HEAD');
  }

  async readRemote(): Promise<Remote> {
    const lines = async (...args: string[]): Promise<string[]> => (await git(this.bare, ...args)).split('\n');
    return {
      reachable: await lines('rev-list', '--all'),
      subjects: await lines('log', '--format=%s', BASE),
      files: await lines('ls-tree', '--name-only', BASE),
    };
  }
}
