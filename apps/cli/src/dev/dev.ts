import { hash, randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, natsOptions, WakelineError } from '@wakeline/domain';
import { openEmbedded, type Database } from '@wakeline/projection';
import { Host, readConfig } from '@wakeline/service';
import pRetry from 'p-retry';
import { lockFolder } from '../folder-lock.js';
import { note, printJson } from '../output.js';
import { Archive } from '../recovery/archive.js';
import { restore } from '../recovery/restore.js';
import { SERVICE_NAMES, Services } from '../services.js';
import { aborted, stopSignal } from '../signals.js';
import { demoSkills } from './demo-runs.js';
import { startDemo } from './demo.js';
import { clearOverrides, workerEnvironment, type ModelFlags } from './model-flags.js';
import { findNats } from './nats-binary.js';
import { NatsServer } from './nats-server.js';
import { freePort } from './ports.js';
import { closeViews } from './scrub-views.js';

const TURN_GRACE_MS = 2000;

export interface DevOptions extends ModelFlags {
  data: string;
  port: number;
  natsPort: number;
  demo?: boolean;
  restore?: string;
}

export async function dev(options: DevOptions): Promise<void> {
  const dir = resolve(options.data);
  const config = readConfig(process.env);
  const env = workerEnvironment(options);
  if (!config.natsUrl && options.port === options.natsPort && options.port !== 0) {
    throw new WakelineError('validation', `--port and --nats-port are both ${options.port}; they must differ`);
  }
  if (config.natsUrl)
    note('WAKELINE_NATS_URL is set, so dev uses that NATS; unset it to have one started on --nats-port');
  // A mistyped name is found before anything is made.
  if (options.restore) await Archive.open(options.restore);
  await lockFolder(dir, 'dev');
  await freePort(options.port, '--port');
  const [nats, embedded] = await Promise.all([
    config.natsUrl ? undefined : startNats(dir, options.natsPort),
    config.databaseUrl ? undefined : openViews(join(dir, 'views')),
  ]);
  const natsUrl = nats?.url ?? config.natsUrl ?? '';
  if (options.restore) await restore(options.restore, { nats: natsUrl, json: options.json, forDev: true });
  const natsMonitorUrl = nats?.monitorUrl ?? config.natsMonitorUrl;
  const logLevel = config.logLevel ?? 'warn';
  const destination = options.json ? process.stderr : { write: noteLogLine };
  const token = randomBytes(32).toString('hex');
  // With no access settings there are no tokens to check, and one more must not change that.
  const workerTokenSha256 = config.access === 'tokens' ? hash('sha256', token) : undefined;
  const host = new Host(
    {
      ...config,
      natsUrl,
      natsMonitorUrl,
      logLevel,
      workerTokenSha256,
      host: '127.0.0.1',
      port: options.port,
      drainMs: 0,
      dataDir: nats && dir,
    },
    destination,
  );
  const services = new Services(host, embedded, {
    token,
    env,
    fallback: 'echo',
    skills: options.demo ? demoSkills(dir) : {},
    secretsDir: config.worker.secretsDir ?? join(dir, 'secrets'),
    workspacesDir: config.worker.workspacesDir ?? join(dir, 'workspaces'),
    graceMs: Math.min(config.worker.graceMs, TURN_GRACE_MS),
  });

  // Until here a signal may end the process as usual: the watchdog takes nats-server with it.
  const signal = stopSignal();
  try {
    const url = await Promise.race([services.start(SERVICE_NAMES), aborted(signal)]);
    await caughtUp(host, signal);
    if (!url || signal.aborted) return;
    if (config.access === 'tokens') note('access settings are in the environment, so callers need a token');
    await clearOverrides(url, config.worker.pool, workerTokenSha256 && token, options);
    const demo = options.demo ? await startDemo(url, dir, config.worker.pool, signal) : undefined;
    announce(url, `nats://${natsOptions(natsUrl).servers.join(',')}`, dir, options);
    await aborted(signal);
    await demo?.ended;
  } finally {
    await services.stop();
    await nats?.stop();
    if (embedded) await closeViews(embedded, join(dir, 'views'));
  }
}

async function startNats(dir: string, port: number): Promise<NatsServer> {
  const binary = await findNats(note);
  const start = async (): Promise<NatsServer> => {
    const ports = { client: await freePort(port, '--nats-port'), monitor: await freePort(0, 'monitoring') };
    const server = new NatsServer(binary, dir, ports, note);
    await server.start();
    return server;
  };
  // Another program can take a port between our look and the server's start.
  return pRetry(start, { retries: 3, minTimeout: 0, shouldRetry: ({ error }) => /bind: address/.test(error.message) });
}

function openViews(dir: string): Promise<Database> {
  if (!existsSync(dir)) note('setting up the embedded database; this takes a few seconds, once');
  return openEmbedded(dir, {
    onDiscard: (error) => note(`the views are damaged (${messageOf(error)}); rebuilding them from the log`),
  });
}

/** A stalled view, a damaged log and a full store have each been reported, and `doctor` needs the rest of Wakeline. */
async function caughtUp(host: Host, signal: AbortSignal): Promise<void> {
  for (let round = 1; !signal.aborted; round++) {
    const waiting = host.unready().filter((why) => !why.includes('stalled') && !/^(log|storage):/.test(why));
    if (waiting.length === 0) return;
    if (round % 200 === 0) note(`waiting for ${waiting.join('; ')}`);
    await sleep(25);
  }
}

function announce(url: string, natsUrl: string, data: string, { json, demo }: DevOptions): void {
  if (json) return printJson({ url, natsUrl, data });
  const wakeline = process.env.npm_lifecycle_event === 'start' ? 'npx wakeline' : 'wakeline';
  const where = url.endsWith(':7420') ? '' : ` --url ${url}`;
  const next = demo
    ? ['agent list', 'agent pause ticker', 'run list', 'board items demo', 'chat', 'tail'].map((words) => words + where)
    : [`exec${where} --id hello -- sleep 600`, `agent list${where}`, `chat${where}`];
  console.log(
    [
      `Wakeline is ready at ${url}`,
      `  NATS  ${natsUrl}`,
      `  Data  ${data}`,
      '',
      'Open that address for the dashboard. In another terminal, try:',
    ]
      .concat(next.map((words) => `  ${wakeline} ${words}`))
      .join('\n'),
  );
}

function noteLogLine(line: string): void {
  const { msg, service, projection, subject, error, reason, err } = JSON.parse(line) as Record<string, string> & {
    err?: Error;
  };
  // An error that has a reason was foreseen, and its message says what to do.
  note(
    [service ?? projection ?? subject, msg, error ?? err?.[reason ? 'message' : 'stack']].filter(Boolean).join(': '),
  );
}
