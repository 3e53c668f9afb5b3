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

/** The rest of what starts with `WAKELINE_` is for the CLI, the SDK and the model providers. */
const NOT_OURS =
  /^WAKELINE_(TOKEN|TOKEN_FILE|CACHE|AGENT_ID|BOARD|PROVIDER|MODEL|((NATS_RELEASES|FORGE|GEMINI|ANTHROPIC|BEDROCK|OPENAI|OPENAI_PLATFORM)_)?URL)$/;

export interface Config {
  natsUrl: string | undefined;
  natsAccess: NatsAccess;
  /** With the TLS settings in it. */
  databaseUrl: string | undefined;
  natsMonitorUrl: string | undefined;
  /** Serve nothing until the log has been restored. */
  awaitRestore: boolean;
  host: string;
  port: number;
  /** How many NATS nodes keep the log, when it is first made. */
  replicas: number;
  /** How long a blob may wait for an event to name it. */
  blobGraceMs: number;
  /** Only for `dev`: its data folder, whose disk it can look at. */
  dataDir?: string | undefined;
  /** How long a stopping service goes on serving after its readiness has failed. */
  drainMs: number;
  logLevel: string | undefined;
  /** Nothing if there are no access settings. Only `dev` starts without them. */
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
  skillsFile: string | undefined;
  boardsFile: string | undefined;
  toolsFile: string | undefined;
  /** Variables that look like settings and are none. */
  unknown: string[];
}

/** A variable that is set but empty counts as unset, as manifests often leave them. A secret's last newline is dropped. */
export function readConfig(env: NodeJS.ProcessEnv): Config {
  const given = Object.entries(env).flatMap(([name, value]) => (value?.trim() ? [[name, value.trim()] as const] : []));
  const names = given.map(([name]) => name);
  const values = Object.fromEntries(given);
  const set = validate(Settings, values);
  const natsAccess = natsAccessFrom(env);
  natsOptions(set.WAKELINE_NATS_URL ?? DEFAULT_NATS_URL, natsAccess);
  const issuers = readIssuers(values);
  const guarded = issuers.length > 0 || set.WAKELINE_ADMIN_TOKEN_SHA256 !== undefined;
  if (guarded && set.WAKELINE_ACCESS === 'open')
    throw invalid('WAKELINE_ACCESS is open, and an admin token or an issuer is set too; unset one or the other');
  return {
    natsUrl: set.WAKELINE_NATS_URL,
    natsAccess,
    databaseUrl: databaseUrlOf(set),
    natsMonitorUrl: set.WAKELINE_NATS_MONITOR_URL,
    awaitRestore: set.WAKELINE_AWAIT_RESTORE,
    host: set.WAKELINE_HOST,
    port: set.WAKELINE_PORT,
    replicas: set.WAKELINE_LOG_REPLICAS,
    blobGraceMs: set.WAKELINE_BLOB_GRACE_MS,
    drainMs: set.WAKELINE_DRAIN_MS,
    logLevel: set.WAKELINE_LOG_LEVEL,
    access: guarded ? 'tokens' : set.WAKELINE_ACCESS,
    adminTokenSha256: set.WAKELINE_ADMIN_TOKEN_SHA256,
    workerTokenSha256: set.WAKELINE_WORKER_TOKEN_SHA256,
    issuers,
    rateLimit: set.WAKELINE_RATE_LIMIT,
    worker: {
      pool: set.WAKELINE_POOL,
      secretsDir: set.WAKELINE_SECRETS_DIR,
      workspacesDir: set.WAKELINE_WORKSPACES_DIR,
      memoryBytes: set.WAKELINE_MEMORY_MIB && set.WAKELINE_MEMORY_MIB * 2 ** 20,
      maxAgents: set.WAKELINE_MAX_AGENTS,
      maxRuns: set.WAKELINE_MAX_RUNS,
      idleMs: set.WAKELINE_AGENT_IDLE_MS,
      ttlMs: set.WAKELINE_TURN_TTL_MS,
      graceMs: set.WAKELINE_TURN_GRACE_MS,
    },
    skillsFile: set.WAKELINE_SKILLS_FILE,
    boardsFile: set.WAKELINE_BOARDS_FILE,
    toolsFile: set.WAKELINE_TOOLS_FILE,
    unknown: names.filter((name) => name.startsWith('WAKELINE_') && !isKnown(name)),
  };
}

function invalid(detail: string): WakelineError {
  return new WakelineError('validation', detail);
}

function isKnown(variable: string): boolean {
  return variable in Settings.shape || isIssuerVariable(variable) || NOT_OURS.test(variable);
}

/** The driver lets a URL's parameters override its options, so the settings go into the URL, after any that it has. */
function databaseUrlOf(set: Settings): string | undefined {
  const { WAKELINE_DATABASE_URL: url, WAKELINE_DATABASE_CA_FILE: sslrootcert } = set;
  const { WAKELINE_DATABASE_CERT_FILE: sslcert, WAKELINE_DATABASE_KEY_FILE: sslkey } = set;
  if (!sslcert !== !sslkey)
    throw invalid('WAKELINE_DATABASE_CERT_FILE and WAKELINE_DATABASE_KEY_FILE must be set together');
  const sslmode = set.WAKELINE_DATABASE_TLS ?? (sslrootcert || sslcert ? 'verify-full' : undefined);
  if (!url || !sslmode) return url;
  if (sslmode === 'disable' && (sslrootcert || sslcert))
    throw invalid('WAKELINE_DATABASE_TLS is disable, and a certificate is set too; unset one or the other');
  const parameters = Object.entries({ uselibpqcompat: 'true', sslmode, sslrootcert, sslcert, sslkey })
    .flatMap(([name, value]) => (value ? [`${name}=${encodeURIComponent(value)}`] : []))
    .join('&');
  return `${url}${url.includes('?') ? '&' : '?'}${parameters}`;
}
