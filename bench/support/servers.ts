// Starts the servers that the benchmarks measure. They all sync each write to disk, as they would in production.
import assert from 'node:assert/strict';
import { Client } from '@wakeline/sdk';
import { LocalNats } from '../../tests/support/nats.js';
import { startLocalPostgres } from '../../tests/support/postgres.js';
import { ADMIN_TOKEN, GUARDED, startDev } from '../../tests/support/stack.js';

export type DevServer = Awaited<ReturnType<typeof startDev>>;

export interface SecuredDevServer extends DevServer {
  /** An operator's token, for the load. */
  token: string;
  admin: Client;
}

/** Starts `wakeline dev` on a real Postgres. */
export async function startDurableDev(env: NodeJS.ProcessEnv = {}): Promise<DevServer> {
  const databaseUrl = await startLocalPostgres({ fsync: true });
  const dev = await startDev({ env: { WAKELINE_DATABASE_URL: databaseUrl, ...env } });
  assert(!dev.child.stderr.includes('can lose acknowledged events'), 'This nats-server does not sync each write');
  return dev;
}

/** Starts `wakeline dev` on a real Postgres, with every token checked and no rate limit. */
export async function startSecuredDev(): Promise<SecuredDevServer> {
  const dev = await startDurableDev({ ...GUARDED, WAKELINE_RATE_LIMIT: '0' });
  const admin = new Client({ url: dev.url, token: ADMIN_TOKEN });
  const { token } = await admin.tokens.create('load', { role: 'operator' });
  return { ...dev, admin, token: token ?? '' };
}

export function startDurableNats(): Promise<LocalNats> {
  return LocalNats.start({ jetstream: { store_dir: 'log', sync_interval: 'always' } });
}
