import { chmodSync, chownSync, copyFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { query, startLocalPostgres, until } from '../../testing/index.js';
import type { Certificate } from './tools.js';

/**
 * Stands in for the Postgres image, whose entry point makes this user and database. Returns its `host:port`.
 * With `tls` it takes the user only over TLS, and only with a certificate as well as the password.
 */
export async function startPostgres(
  user: string,
  password: string,
  tls?: Certificate & { ca: string },
): Promise<string> {
  const url = await startLocalPostgres({ fsync: false });
  const show = async (name: string): Promise<string> => String((await query(url, `show ${name}`))[0]?.[name]);
  await query(url, `create user ${user} password '${password}'`);
  await query(url, `create database ${user} owner ${user}`);

  const dir = await show('data_directory');
  const rule = tls ? 'hostssl all all all scram-sha-256 clientcert=verify-full' : 'host all all all scram-sha-256';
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
