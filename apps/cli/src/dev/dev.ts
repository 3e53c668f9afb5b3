import { hash, randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, natsOptions, WakelineError } from '@wakeline/domain';
import { openEmbedded, type Database } from '@wakeline/projection';
import { Host, readConfig } from '@wakeline/service';
import { lockFolder } from '../folder-lock.js';
import { printJson, printNote } from '../output.js';
import { BackupArchive } from '../recovery/archive.js';
import { restore } from '../recovery/restore.js';
import { SERVICE_NAMES, ServiceGroup } from '../service-group.js';
import { listenForStop, whenAborted } from '../signals.js';
import { createDemoSkills } from './demo-runs.js';
import { startDemo } from './demo.js';
import { clearConflictingSettings, workerEnvironmentOf, type ModelFlags } from './model-flags.js';
import { startNatsServer, type NatsServer } from './nats-server.js';
import { ensureFreePort } from './ports.js';
import { scrubAndCloseViews } from './scrub-views.js';
import { keepVacuuming } from './vacuum-views.js';

/** Open turns and calls get at most this long to finish, so that Ctrl-C ends `dev` promptly. */
const MAX_GRACE_MS = 2000;
const READINESS_POLL_INTERVAL_MS = 25;
const POLLS_PER_WAIT_NOTE = 200;

type Config = ReturnType<typeof readConfig>;

export interface DevFlags extends ModelFlags {
  data: string;
  port: number;
  natsPort: number;
  demo?: boolean;
  restore?: string;
}

/**
 * `wakeline dev`: runs all six services in this process until a signal stops it. Unless the environment names others,
 * the log is in a nats-server that is started as a child, and the views are in an embedded Postgres.
 */
export async function runDev(flags: DevFlags): Promise<void> {
  const dataDir = resolve(flags.data);
  const viewsDir = join(dataDir, 'views');
  const config = readConfig(process.env);
  const workerEnv = workerEnvironmentOf(flags);
  await checkFlags(flags, config);

  await lockFolder(dataDir, 'dev');
  await ensureFreePort(flags.port, '--port');
  const [nats, embeddedDatabase] = await Promise.all([
    config.natsUrl ? undefined : startNatsServer(dataDir, flags.natsPort),
    config.databaseUrl ? undefined : openEmbeddedViews(viewsDir),
  ]);
  const natsUrl = nats?.url ?? config.natsUrl ?? '';
  if (flags.restore) await restore(flags.restore, { nats: natsUrl, json: flags.json, isForDev: true });

  const workerToken = randomBytes(32).toString('hex');
  const host = createHost(config, flags, { natsUrl, nats, dataDir, workerToken });
  const shared = {
    token: workerToken,
    env: workerEnv,
    secretsDir: config.worker.secretsDir ?? join(dataDir, 'secrets'),
  };
  const services = new ServiceGroup(host, embeddedDatabase, {
    worker: {
      ...shared,
      // If nothing names a provider, the stand-in `echo` answers, which needs no key and no model.
      fallback: 'echo',
      skills: flags.demo ? createDemoSkills(dataDir) : {},
      workspacesDir: config.worker.workspacesDir ?? join(dataDir, 'workspaces'),
      graceMs: Math.min(config.worker.graceMs, MAX_GRACE_MS),
    },
    proxy: { ...shared, graceMs: Math.min(config.proxy.graceMs, MAX_GRACE_MS) },
  });

  // Up to here a signal may simply end the process, because a watchdog process then kills nats-server.
  const signal = listenForStop();
  try {
    const url = await Promise.race([services.start(SERVICE_NAMES), whenAborted(signal)]);
    await waitUntilReady(host, signal);
    if (!url || signal.aborted) return;

    if (embeddedDatabase) keepVacuuming(embeddedDatabase, signal);
    const needsTokens = config.access === 'tokens';
    if (needsTokens) printNote('access settings are in the environment, so callers need a token');
    await clearConflictingSettings(url, config.worker.pool, needsTokens ? workerToken : undefined, flags);
    const demo = flags.demo ? await startDemo(url, dataDir, config.worker.pool, signal) : undefined;
    printReadyMessage(url, `nats://${natsOptions(natsUrl).servers.join(',')}`, dataDir, flags);

    await whenAborted(signal);
    await demo?.ended;
  } finally {
    await services.stop();
    await nats?.stop();
    if (embeddedDatabase) await scrubAndCloseViews(embeddedDatabase, viewsDir);
  }
}

/** Finds mistakes in the flags, such as a mistyped backup folder, before anything is created. */
async function checkFlags(flags: DevFlags, config: Config): Promise<void> {
  if (config.natsUrl) {
    printNote('WAKELINE_NATS_URL is set, so dev uses that NATS; unset it to have one started on --nats-port');
  } else if (flags.port === flags.natsPort && flags.port !== 0) {
    throw new WakelineError('validation', `--port and --nats-port are both ${flags.port}; they must differ`);
  }
  if (flags.restore) await BackupArchive.open(flags.restore);
}

function openEmbeddedViews(dir: string): Promise<Database> {
  if (!existsSync(dir)) printNote('setting up the embedded database; this takes a few seconds, once');
  return openEmbedded(dir, {
    onDiscard: (error) => printNote(`the views are damaged (${messageOf(error)}); rebuilding them from the log`),
  });
}

/**
 * Creates the configuration and the logger that the services share, with `dev`'s own settings over the environment's.
 */
function createHost(
  config: Config,
  flags: DevFlags,
  setup: { natsUrl: string; nats: NatsServer | undefined; dataDir: string; workerToken: string },
): Host {
  const { natsUrl, nats, dataDir, workerToken } = setup;
  const devConfig: Config = {
    ...config,
    natsUrl,
    natsMonitorUrl: nats?.monitorUrl ?? config.natsMonitorUrl,
    logLevel: config.logLevel ?? 'warn',
    // With no access settings no tokens are checked, and the worker's token must not turn that checking on.
    workerTokenSha256: config.access === 'tokens' ? hash('sha256', workerToken) : undefined,
    host: '127.0.0.1',
    port: flags.port,
    drainMs: 0,
    dataDir: nats ? dataDir : undefined,
    archiveDir: config.archiveDir ?? join(dataDir, 'archive'),
  };
  const logDestination = flags.json ? process.stderr : { write: printLogLineAsNote };
  return new Host(devConfig, logDestination);
}

function printLogLineAsNote(jsonLine: string): void {
  const fields = JSON.parse(jsonLine) as Record<string, string> & { err?: Error };
  const { msg, service, projection, subject, error, reason, err } = fields;
  const source = service ?? projection ?? subject;
  // An error that has a reason was foreseen, and its message says what to do. Any other error needs its stack.
  const detail = error ?? (reason ? err?.message : err?.stack);
  printNote([source, msg, detail].filter(Boolean).join(': '));
}

/** Waits until the services are ready and the views have caught up with the log. */
async function waitUntilReady(host: Host, signal: AbortSignal): Promise<void> {
  for (let poll = 1; !signal.aborted; poll++) {
    const pendingChecks = host.failingChecks().filter((reason) => !needsRepair(reason));
    if (pendingChecks.length === 0) return;
    if (poll % POLLS_PER_WAIT_NOTE === 0) printNote(`waiting for ${pendingChecks.join('; ')}`);
    await sleep(READINESS_POLL_INTERVAL_MS);
  }
}

/**
 * `dev` does not wait for a stalled view, a damaged log or a full store. Each has been reported already, and the user
 * needs the rest of Wakeline in order to run `wakeline doctor`.
 */
function needsRepair(unreadyReason: string): boolean {
  return unreadyReason.includes('stalled') || /^(log|storage):/.test(unreadyReason);
}

function printReadyMessage(url: string, natsUrl: string, dataDir: string, { json, demo }: DevFlags): void {
  if (json) return printJson({ url, natsUrl, data: dataDir });

  // Under `npm start`, the user's shell probably has no `wakeline` on its PATH.
  const executable = process.env.npm_lifecycle_event === 'start' ? 'npx wakeline' : 'wakeline';
  const urlFlag = url.endsWith(':7420') ? '' : ` --url ${url}`;
  const demoCommands = ['agent list', 'agent pause ticker', 'run list', 'board items demo', 'chat', 'tail'];
  const suggestions = demo
    ? demoCommands.map((command) => command + urlFlag)
    : [`exec${urlFlag} --id hello -- sleep 600`, `agent list${urlFlag}`, `chat${urlFlag}`];

  const lines = [
    `Wakeline is ready at ${url}`,
    `  NATS  ${natsUrl}`,
    `  Data  ${dataDir}`,
    '',
    'Open that address for the dashboard. In another terminal, try:',
    ...suggestions.map((command) => `  ${executable} ${command}`),
  ];
  console.log(lines.join('\n'));
}
