import { chmodSync, chownSync, copyFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { initPostgres, POSTGRES_READY, query, startLocalPostgres, until } from '../../support/index.js';
import type { Certificate, Secret } from './tools.js';

/**
 * Stands in for the Postgres image, whose entry point creates this user and database. Returns the server's `host:port`.
 * With `tls`, the user must connect over TLS. With `tls.ca`, the user needs a client certificate as well as the
 * password.
 */
export async function startPostgres(
  user: string,
  password: string,
  tls?: Certificate & { ca?: string },
): Promise<string> {
  const url = await startLocalPostgres({ fsync: false });
  const dir = await createDatabase(url, user, password);
  const method = tls?.ca ? 'scram-sha-256 clientcert=verify-full' : 'scram-sha-256';
  const rule = `${tls ? 'hostssl' : 'host'} all all all ${method}`;
  writeFileSync(join(dir, 'pg_hba.conf'), `host all postgres all trust\n${rule}\n`);

  const { uid, gid } = statSync(dir);
  for (const [part, source] of Object.entries<string>({ ...tls })) {
    const file = join(dir, `${part}.pem`);
    copyFileSync(source, file);
    chownSync(file, uid, gid);
    chmodSync(file, 0o600);
    await query(url, `alter system set ssl_${part}_file = '${file}'`);
  }
  if (tls) await query(url, 'alter system set ssl = on');

  const loadedAt = async (): Promise<string> => JSON.stringify(await query(url, 'select pg_conf_load_time()'));
  const before = await loadedAt();
  await query(url, 'select pg_reload_conf()');
  await until(async () => (await loadedAt()) !== before);
  return new URL(url).host;
}

/**
 * Like `startPostgres`, for a container with a command of its own. The command runs as it is, without the image's entry
 * point. `folders` are the container's volumes. Returns `localhost:PORT`.
 */
export async function startPostgresWith(command: string[], env: Secret, folders: string[]): Promise<string> {
  const { url, start } = await initPostgres({ fsync: false });
  const first = start();
  await first.prints(POSTGRES_READY);
  const { uid, gid } = statSync(await createDatabase(url, env.POSTGRES_USER ?? '', env.POSTGRES_PASSWORD ?? ''));
  await first.kill('SIGINT');

  for (const folder of folders) {
    chownSync(folder, uid, gid);
    for (const name of readdirSync(folder)) {
      chownSync(join(folder, name), uid, gid);
      chmodSync(join(folder, name), 0o600);
    }
  }
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const wrapper = ['env', ...variables, ...command.slice(0, command.indexOf('docker-entrypoint.sh'))];
  await start(command.slice(command.indexOf('postgres') + 1), wrapper).prints(POSTGRES_READY);
  return `localhost:${new URL(url).port}`;
}

/** Creates a user with a database of the same name, and returns the server's data folder. */
async function createDatabase(url: string, user: string, password: string): Promise<string> {
  await query(url, `create user ${user} password '${password}'`);
  await query(url, `create database ${user} owner ${user}`);
  const [row] = await query(url, 'show data_directory');
  return String(row?.data_directory);
}
