import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chownSync, existsSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { readDebianRelease, unpackDebianPackage } from '../../apps/cli/src/dev/debian.js';
import { Child } from './child.js';
import { freePort } from './ports.js';
import { defer, tempDir } from './scope.js';

/** What Postgres logs once it has started. */
export const POSTGRES_READY = /ready to accept connections/;
const NOBODY_UID = 65_534;
const run = promisify(execFile);

function pathsIn(dir: string): string[] {
  return existsSync(dir) ? readdirSync(dir).map((name) => join(dir, name)) : [];
}

function findBinaries(dirs: string[]): string | undefined {
  return dirs.find((dir) => ['initdb', 'postgres'].every((name) => existsSync(join(dir, name))));
}

/**
 * Finds Postgres's programs. If none are installed, it unpacks Debian's once, where the user `nobody` can reach them.
 */
async function findOrUnpackBinaries(): Promise<{ bin: string; env: NodeJS.ProcessEnv }> {
  const debianBins = (root: string): string[] =>
    pathsIn(join(root, 'usr/lib/postgresql')).map((dir) => join(dir, 'bin'));
  const installed = findBinaries(
    [process.env.PG_BIN ?? [], debianBins('/'), process.env.PATH?.split(delimiter) ?? []].flat(),
  );
  if (installed) return { bin: installed, env: {} };

  const release = await readDebianRelease();
  if (!release) {
    throw new Error('The tests need Postgres: start Docker, put initdb and postgres on PATH, or set PG_BIN');
  }
  const root = join(tmpdir(), `wakeline-postgres-${userInfo().uid}`);
  if (!existsSync(root)) {
    console.error("Getting Postgres from Debian's signed packages…");
    const work = join(tempDir(), 'postgres');
    mkdirSync(work);
    await unpackDebianPackage({ name: 'postgresql', release, withDependencies: true }, work);
    renameSync(work, root);
  }

  const libraries = [...pathsIn(join(root, 'usr/lib')), ...pathsIn(join(root, 'lib'))].filter((dir) =>
    dir.includes('-linux-'),
  );
  return { bin: findBinaries(debianBins(root)) ?? root, env: { LD_LIBRARY_PATH: libraries.join(delimiter) } };
}

/** Starts a Postgres as a local process, on loopback, and returns its URL. */
export async function startLocalPostgres(settings: { fsync: boolean }): Promise<string> {
  const { url, start } = await initPostgres(settings);
  await start().prints(POSTGRES_READY);
  return url;
}

/**
 * Starts a server with `more` arguments. `wrapper` is a program that takes the server's command as its last arguments.
 */
export type StartPostgres = (more?: string[], wrapper?: string[]) => Child;

/** Creates a database folder, on which a server can be started any number of times. */
export async function initPostgres({ fsync }: { fsync: boolean }): Promise<{ url: string; start: StartPostgres }> {
  const { bin, env } = await findOrUnpackBinaries();
  const cwd = tempDir();
  // Postgres refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY_UID, gid: NOBODY_UID } : undefined;
  if (user) chownSync(cwd, user.uid, user.gid);
  const options = { cwd, env: { ...process.env, ...env }, ...user };
  await run(
    join(bin, 'initdb'),
    ['-D', 'data', '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'],
    options,
  );

  const port = await freePort();
  const args = ['-D', 'data', '-h', '127.0.0.1', '-p', port, '-k', '', '-c', `fsync=${fsync}`];
  function start(more: string[] = [], wrapper: string[] = []): Child {
    const command = [...wrapper, join(bin, 'postgres')];
    const [program = '', ...words] = command;
    const server = new Child(program, [...words, ...args, ...more], options);
    defer(() => server.kill('SIGQUIT'));
    return server;
  }
  return { url: `postgres://postgres@127.0.0.1:${port}/postgres`, start };
}

/** Runs SQL on a connection of its own, and returns the rows. */
export async function query(url: string, sql: string): Promise<Record<string, unknown>[]> {
  const client = new pg.Client(url);
  await client.connect();
  const result = await client.query<Record<string, unknown>>(sql).finally(() => client.end());
  return result.rows;
}

/** Creates an empty database on the test run's Postgres, and returns its URL. */
export async function newDatabase(): Promise<string> {
  const url = new URL(process.env.TEST_POSTGRES_URL ?? '');
  const name = `test_${randomUUID().replaceAll('-', '')}`;
  await query(url.href, `create database ${name}`);
  url.pathname = name;
  return url.href;
}
