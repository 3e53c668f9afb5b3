import { execFileSync } from 'node:child_process';
import { chownSync, copyFileSync, linkSync, realpathSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { Child } from '../child.js';
import { freePort } from '../ports.js';
import { tempDir } from '../scope.js';
import { until } from '../until.js';
import { forgeTool } from './tools.js';

/** This user is the admin, and owns every repository. */
export const MAINTAINER = 'maintainer';
const PASSWORD = 'only-for-tests';
const PAGE_SIZE = 50;

/** A real Gitea on loopback, which ends with the test file. */
export class GiteaServer {
  private constructor(
    readonly url: string,
    readonly repositories: string,
  ) {}

  static async start(): Promise<GiteaServer> {
    const dir = tempDir();
    const port = await freePort();
    const installed = realpathSync(await forgeTool('gitea'));

    // Gitea won't run as root, and another user may be unable to reach the folder where Gitea is installed.
    const isRoot = process.getuid?.() === 0;
    const idOf = (flag: string): number => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
    const user = isRoot ? { uid: idOf('-u'), gid: idOf('-g') } : undefined;
    const program = isRoot ? join(dir, 'gitea') : installed;
    if (isRoot) linkOrCopy(installed, program);
    const name = isRoot ? 'nobody' : userInfo().username;
    const config = join(dir, 'app.ini');
    writeFileSync(config, settings(dir, port, name));
    if (user) for (const path of [dir, config]) chownSync(path, user.uid, user.gid);

    const options = { ...user, cwd: dir, env: { HOME: dir, USER: name, GITEA_WORK_DIR: dir } };
    const gitea = (...args: string[]): Child => new Child(program, ['--config', config, ...args], options);
    const server = new GiteaServer(`http://127.0.0.1:${port}`, join(dir, 'repositories'));
    const web = gitea('web');
    await web.prints(/Starting new Web server/, 90_000);
    await until(async () => (await fetch(`${server.url}/api/healthz`)).ok);

    const account = ['--username', MAINTAINER, '--password', PASSWORD, '--email', `${MAINTAINER}@example.com`];
    const { code, stdout, stderr } = await gitea('admin', 'user', 'create', '--admin', ...account).result();
    if (code !== 0) throw new Error(`Gitea made no admin:\n${stdout}${stderr}`);
    return server;
  }

  /** Calls Gitea's API as the user `as`, and throws unless the call succeeds. */
  async call<T>(method: string, path: string, body?: object, as = MAINTAINER): Promise<T> {
    const response = await fetch(`${this.url}/api/v1${path}`, {
      method,
      headers: { authorization: `Basic ${btoa(`${as}:${PASSWORD}`)}`, 'content-type': 'application/json' },
      body: body && JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`Gitea answered ${method} ${path} with ${response.status}: ${text}`);
    return (text ? JSON.parse(text) : undefined) as T;
  }

  /** Reads every page of a list. */
  async list<T>(path: string, query = ''): Promise<T[]> {
    const all: T[] = [];
    for (let page = 1; ; page++) {
      const items = await this.call<T[]>('GET', `${path}?limit=${PAGE_SIZE}&page=${page}&${query}`);
      all.push(...items);
      if (items.length < PAGE_SIZE) return all;
    }
  }

  async addUser(username: string): Promise<void> {
    const email = `${username}@example.com`;
    await this.call('POST', '/admin/users', { username, email, password: PASSWORD, must_change_password: false });
  }

  async newToken(user: string, scopes: string[]): Promise<string> {
    const token = { name: scopes.join(), scopes };
    return (await this.call<{ sha1: string }>('POST', `/users/${user}/tokens`, token, user)).sha1;
  }
}

function linkOrCopy(from: string, to: string): void {
  try {
    linkSync(from, to);
  } catch {
    copyFileSync(from, to);
  }
}

/**
 * Gitea's `app.ini`. Nothing in it reaches another host. Passwords are hashed cheaply, since every `call` sends one.
 */
function settings(dir: string, port: number, user: string): string {
  return `RUN_USER = ${user}
WORK_PATH = ${dir}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = ${dir}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[repository]
ROOT = ${dir}/repositories
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[git.config]
core.fsync = none
[log]
logger.router.MODE =
`;
}
