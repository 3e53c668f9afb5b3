import {
  DEFAULT_NATS_URL,
  natsAccessFrom,
  natsOptions,
  validate,
  WakelineError,
  type NatsAccess,
  type WORKER_RANGES,
} from '@wakeline/domain';
import { isIssuerVariable, readIssuers, type IssuerConfig } from './access/issuer-config.js';
import { Settings } from './settings.js';

/** These variables configure the CLI, the SDK and the model providers, so a service must not warn about them. */
const CLIENT_VARIABLE =
  /^WAKELINE_(TOKEN|TOKEN_FILE|CACHE|AGENT_ID|BOARD|PROVIDER|MODEL|((NATS_RELEASES|FORGE|PROXY|GEMINI|ANTHROPIC|BEDROCK|OPENAI|OPENAI_PLATFORM)_)?URL)$/;

/** A service's configuration, as `readConfig` reads it from the environment. `settings.ts` describes each variable. */
export interface Config {
  natsUrl: string | undefined;
  natsAccess: NatsAccess;
  /** The URL includes the TLS settings. */
  databaseUrl: string | undefined;
  natsMonitorUrl: string | undefined;
  /** Serve nothing until the log has been restored. */
  awaitRestore: boolean;
  host: string;
  port: number;
  /** How many NATS nodes keep a copy of the log. It applies when the stream is created. */
  replicas: number;
  /** How long a blob may wait for an event to name it. */
  blobGraceMs: number;
  /** Where retention rules archive entities. */
  archiveDir: string | undefined;
  /** The data folder of `wakeline dev`, whose disk is checked for free space. Other services have none. */
  dataDir?: string | undefined;
  /** How long a stopping service continues to serve after its readiness probe has begun to fail. */
  drainMs: number;
  logLevel: string | undefined;
  /** It is undefined if there are no access settings. Only `wakeline dev` starts without them. */
  access: 'tokens' | 'open' | undefined;
  adminTokenSha256: string | undefined;
  workerTokenSha256: string | undefined;
  issuers: IssuerConfig[];
  rateLimit: number;
  worker: {
    pool: string;
    secretsDir: string | undefined;
    workspacesDir: string | undefined;
    memoryBytes: number | undefined;
  } & Record<keyof typeof WORKER_RANGES, number>;
  proxy: { recordsTranscripts: boolean; graceMs: number };
  skillsFile: string | undefined;
  boardsFile: string | undefined;
  toolsFile: string | undefined;
  /** Variables that begin with `WAKELINE_` but are no settings, and so are probably misspelt. */
  unknownVariables: string[];
}

/**
 * Reads and validates a service's settings. An empty variable counts as unset, because manifests often leave variables
 * empty. Values are trimmed, because a secret from a file usually ends in a newline.
 */
export function readConfig(env: NodeJS.ProcessEnv): Config {
  const nonEmpty = Object.entries(env).flatMap(([name, value]) =>
    value?.trim() ? [[name, value.trim()] as const] : [],
  );
  const names = nonEmpty.map(([name]) => name);
  const values = Object.fromEntries(nonEmpty);
  const settings = validate(Settings, values);
  const natsAccess = natsAccessFrom(env);
  // This call only checks that the NATS settings fit together.
  natsOptions(settings.WAKELINE_NATS_URL ?? DEFAULT_NATS_URL, natsAccess);
  const issuers = readIssuers(values);
  const requiresTokens = issuers.length > 0 || settings.WAKELINE_ADMIN_TOKEN_SHA256 !== undefined;
  if (requiresTokens && settings.WAKELINE_ACCESS === 'open') {
    throw invalid('WAKELINE_ACCESS is open, and an admin token or an issuer is set too; unset one or the other');
  }
  return {
    natsUrl: settings.WAKELINE_NATS_URL,
    natsAccess,
    databaseUrl: databaseUrlOf(settings),
    natsMonitorUrl: settings.WAKELINE_NATS_MONITOR_URL,
    awaitRestore: settings.WAKELINE_AWAIT_RESTORE,
    host: settings.WAKELINE_HOST,
    port: settings.WAKELINE_PORT,
    replicas: settings.WAKELINE_LOG_REPLICAS,
    blobGraceMs: settings.WAKELINE_BLOB_GRACE_MS,
    archiveDir: settings.WAKELINE_ARCHIVE_DIR,
    drainMs: settings.WAKELINE_DRAIN_MS,
    logLevel: settings.WAKELINE_LOG_LEVEL,
    access: requiresTokens ? 'tokens' : settings.WAKELINE_ACCESS,
    adminTokenSha256: settings.WAKELINE_ADMIN_TOKEN_SHA256,
    workerTokenSha256: settings.WAKELINE_WORKER_TOKEN_SHA256,
    issuers,
    rateLimit: settings.WAKELINE_RATE_LIMIT,
    worker: {
      pool: settings.WAKELINE_POOL,
      secretsDir: settings.WAKELINE_SECRETS_DIR,
      workspacesDir: settings.WAKELINE_WORKSPACES_DIR,
      memoryBytes: settings.WAKELINE_MEMORY_MIB && settings.WAKELINE_MEMORY_MIB * 2 ** 20,
      maxAgents: settings.WAKELINE_MAX_AGENTS,
      maxRuns: settings.WAKELINE_MAX_RUNS,
      idleMs: settings.WAKELINE_AGENT_IDLE_MS,
      ttlMs: settings.WAKELINE_TURN_TTL_MS,
      graceMs: settings.WAKELINE_TURN_GRACE_MS,
    },
    proxy: { recordsTranscripts: settings.WAKELINE_PROXY_TRANSCRIPTS, graceMs: settings.WAKELINE_PROXY_GRACE_MS },
    skillsFile: settings.WAKELINE_SKILLS_FILE,
    boardsFile: settings.WAKELINE_BOARDS_FILE,
    toolsFile: settings.WAKELINE_TOOLS_FILE,
    unknownVariables: names.filter((name) => name.startsWith('WAKELINE_') && !isKnown(name)),
  };
}

function invalid(detail: string): WakelineError {
  return new WakelineError('validation', detail);
}

function isKnown(variable: string): boolean {
  return variable in Settings.shape || isIssuerVariable(variable) || CLIENT_VARIABLE.test(variable);
}

/**
 * The Postgres driver lets a URL's parameters override its options. So the TLS settings go into the URL, after the
 * parameters that it already has.
 */
function databaseUrlOf(settings: Settings): string | undefined {
  const { WAKELINE_DATABASE_URL: url, WAKELINE_DATABASE_CA_FILE: sslrootcert } = settings;
  const { WAKELINE_DATABASE_CERT_FILE: sslcert, WAKELINE_DATABASE_KEY_FILE: sslkey } = settings;
  if (Boolean(sslcert) !== Boolean(sslkey)) {
    throw invalid('WAKELINE_DATABASE_CERT_FILE and WAKELINE_DATABASE_KEY_FILE must be set together');
  }
  const sslmode = settings.WAKELINE_DATABASE_TLS ?? (sslrootcert || sslcert ? 'verify-full' : undefined);
  if (!url || !sslmode) return url;
  if (sslmode === 'disable' && (sslrootcert || sslcert)) {
    throw invalid('WAKELINE_DATABASE_TLS is disable, and a certificate is set too; unset one or the other');
  }
  // `uselibpqcompat` gives `sslmode` the meaning that it has in `psql`. Without it, the driver takes `require` for
  // `verify-full`.
  const parameters = Object.entries({ uselibpqcompat: 'true', sslmode, sslrootcert, sslcert, sslkey })
    .flatMap(([name, value]) => (value ? [`${name}=${encodeURIComponent(value)}`] : []))
    .join('&');
  return `${url}${url.includes('?') ? '&' : '?'}${parameters}`;
}
