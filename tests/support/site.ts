import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Board, Bundler, land, pop, type BoardOptions } from '@wakeline/boards';
import type { BoardItem } from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';
import { wakeline, type Child } from './child.js';
import type { World } from './forges/world.js';
import { tempDir } from './scope.js';

type BundlerOptions = ConstructorParameters<typeof Bundler>[0];

/** A board's check that fails while any `.txt` file contains the word "bad". */
export const CHECK = 'if grep -rl bad --include="*.txt" .; then echo "is bad"; exit 1; fi';

let boardCount = 0;

/**
 * The fixture for tests of boards: one board, its git remote, and clones of that remote. Git reads none of the
 * developer's own settings.
 */
export class Site {
  /** The messages that the board's operations have printed. */
  readonly said: string[] = [];
  readonly env: Record<string, string | undefined>;
  /** The bundler's clone. */
  home = '';

  private constructor(
    readonly client: Client,
    private readonly url: string,
    readonly id: string,
    readonly remote: Pick<World, 'cloneUrl' | 'bareDir' | 'defaultBranch'>,
    readonly world: World | undefined,
  ) {
    const token = world && {
      [`${world.kind.toUpperCase()}_TOKEN`]: world.access.token,
      WAKELINE_FORGE_URL: world.access.url,
    };
    this.env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1', ...token };
  }

  /**
   * Creates a board with these settings. The remote is the forge's repository in `world`, or else a plain bare
   * repository whose default branch is `trunk`.
   */
  static async open(client: Client, url: string, settings: object = {}, world?: World): Promise<Site> {
    const bareDir = world?.bareDir ?? tempDir();
    const remote = world ?? { bareDir, cloneUrl: bareDir, defaultBranch: 'trunk' };
    const site = new Site(client, url, `b${++boardCount}`, remote, world);

    if (!world) await site.git(bareDir, 'init', '--bare', '--initial-branch=trunk');
    site.home = await site.clone('keeper');
    if (!world) await site.toBase({ 'shared.txt': 'first\n' });

    await client.boards.create(site.id, {
      ...(world && { forge: world.kind, repository: world.access.repository }),
      ...settings,
    });
    return site;
  }

  async git(dir: string, ...args: string[]): Promise<string> {
    return (await promisify(execFile)('git', args, { cwd: dir, env: this.env })).stdout.trim();
  }

  /** Runs git in the remote's bare repository. */
  onRemote(...args: string[]): Promise<string> {
    return this.git('/', '--git-dir', this.remote.bareDir, ...args);
  }

  /** The remote's branches. */
  async branches(): Promise<string[]> {
    return (await this.onRemote('for-each-ref', '--format=%(refname:short)', 'refs/heads')).split('\n');
  }

  /** The `.txt` files on the base. */
  async files(): Promise<string[]> {
    const names = await this.onRemote('ls-tree', '--name-only', this.remote.defaultBranch);
    return names.split('\n').filter((name) => name.endsWith('.txt'));
  }

  /** Clones the remote for an author of this name, and returns the folder. */
  async clone(name: string): Promise<string> {
    const dir = tempDir();
    const identity = ['-c', `user.name=${name}`, '-c', `user.email=${name}@example.com`];
    await this.git(dir, 'clone', ...identity, this.remote.cloneUrl, '.');
    return dir;
  }

  /** Writes and commits files, and returns the commit. */
  async commit(
    dir: string,
    files: Record<string, string>,
    message = `Write ${Object.keys(files).join(', ')}`,
  ): Promise<string> {
    for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text);
    await this.git(dir, 'add', '--all');
    await this.git(dir, 'commit', '--message', message);
    return this.git(dir, 'rev-parse', 'HEAD');
  }

  /** Pushes a commit straight to the base, as a person would. */
  async toBase(files: Record<string, string>): Promise<string> {
    const dir = await this.clone('person');
    const commit = await this.commit(dir, files);
    await this.git(dir, 'push', 'origin', `HEAD:${this.remote.defaultBranch}`);
    return commit;
  }

  /** The board, as it is used from the clone in `dir`. */
  board(dir: string, more: Partial<BoardOptions> = {}): Board {
    const { client, env, world } = this;
    return new Board({
      client,
      board: this.id,
      dir,
      env,
      forgeUrl: world?.access.url,
      say: (message) => this.said.push(message),
      ...more,
    });
  }

  /** Pops an item, commits these files, and lands. On plain git it adds the item first. */
  async work(
    dir: string,
    agent: string,
    item: string,
    files: Record<string, string> = { [`${item}.txt`]: 'good' },
  ): Promise<string> {
    if (!this.world) await this.client.boards.add(this.id, { item, title: `Do ${item}` });
    await pop(this.board(dir), agent, item);
    const commit = await this.commit(dir, files);
    await land(this.board(dir), agent);
    return commit;
  }

  bundler(more: Partial<BundlerOptions> = {}): Bundler {
    const check = this.world ? undefined : CHECK;
    return new Bundler({
      ...this.board(this.home).options,
      check,
      worker: 'test',
      signal: new AbortController().signal,
      ...more,
    });
  }

  /** Runs one round of the bundler, and throws if the round has an error. */
  async bundle(more?: Partial<BundlerOptions>): Promise<void> {
    const errors = await this.bundler(more).once();
    if (errors?.length !== 0) throw new Error(`The round failed: ${errors?.join('; ')}`);
  }

  /** Starts a CLI command for this board in the folder. */
  start(dir: string, command: string, ...args: (string | number)[]): Child {
    return wakeline([command, '--board', this.id, ...args], { ...this.env, WAKELINE_URL: this.url }, dir);
  }

  /** Like `start`, but waits for the command to end. */
  cli(dir: string, command: string, ...args: (string | number)[]): ReturnType<Child['result']> {
    return this.start(dir, command, ...args).result();
  }

  /** The board's items by id, as the log has them now, whoever wrote the latest events. */
  async items(): Promise<Record<string, BoardItem>> {
    // This command changes nothing. Its reply gives the client the position that the query must wait for.
    await this.client.boards.configure(this.id);
    const { items } = await this.client.boards.items(this.id, { limit: 1000 });
    return Object.fromEntries(items.map((item) => [item.item, item]));
  }

  async states(): Promise<Record<string, string>> {
    return Object.fromEntries(Object.values(await this.items()).map(({ item, state }) => [item, state]));
  }
}
