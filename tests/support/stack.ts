import { hash, randomBytes } from 'node:crypto';
import { Api } from './api.js';
import { wakeline, type Child } from './child.js';
import { freePort } from './ports.js';
import { newDatabase } from './postgres.js';
import { tempDir } from './scope.js';
import { until } from './until.js';

export const ADMIN_TOKEN = randomBytes(24).toString('hex');
/** The settings that turn access control on, with `ADMIN_TOKEN` as the first admin's token. */
export const GUARDED = { WAKELINE_ADMIN_TOKEN_SHA256: hash('sha256', ADMIN_TOKEN) };

/** A Wakeline process that is ready, and a client of its HTTP port. */
export interface Running {
  child: Child;
  api: Api;
  url: string;
}

export interface DevOptions {
  data?: string;
  port?: number;
  natsPort?: number;
  args?: string[];
  /** By default the views are in a new database on the test run's Postgres, which starts faster than PGlite. */
  env?: NodeJS.ProcessEnv;
}

/** Starts the built `wakeline dev`, and waits until it is ready. */
export async function startDev(options: DevOptions = {}): Promise<Running & { natsUrl: string; data: string }> {
  const { data = tempDir(), port = 0, natsPort = 0, args = [] } = options;
  const env = options.env ?? { WAKELINE_DATABASE_URL: await newDatabase() };
  const child = wakeline(['dev', '--data', data, '--port', port, '--nats-port', natsPort, ...args], env);
  const url = await child.prints(/Wakeline is ready at (\S+)/, 90_000);
  return { child, url, data, api: new Api(url), natsUrl: await child.prints(/NATS {2}(\S+)/) };
}

/** Starts one service in its own process, as in a pod, and waits until its readiness probe passes. */
export async function serve(
  service: string,
  env: NodeJS.ProcessEnv,
  port?: number,
  timeoutMs?: number,
): Promise<Running> {
  port ??= await freePort();
  const access = env.WAKELINE_ADMIN_TOKEN_SHA256 ? {} : { WAKELINE_ACCESS: 'open' };
  const child = wakeline(['serve', service, '--port', port], { WAKELINE_DRAIN_MS: '0', ...access, ...env });
  const api = new Api(`http://127.0.0.1:${port}`);
  await child.prints(/listening/);
  await until(async () => (await api.get('/health/ready')).status === 200, timeoutMs);
  return { child, api, url: api.url };
}

/** Starts the four services, and returns them by name. */
export async function serveAll(env: NodeJS.ProcessEnv): Promise<Record<string, Running>> {
  const names = ['gateway', 'lifecycle', 'registry', 'persistence'];
  return Object.fromEntries(await Promise.all(names.map(async (name) => [name, await serve(name, env)] as const)));
}

/** Runs a `dev` that is expected to refuse to start, in a new folder and on free ports. */
export function refusedDev(...args: (string | number)[]): ReturnType<Child['result']> {
  return wakeline(['dev', '--data', tempDir(), '--port', 0, '--nats-port', 0, ...args]).result();
}
