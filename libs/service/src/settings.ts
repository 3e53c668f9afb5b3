import { accessSync, constants, readFileSync, statSync } from 'node:fs';
import { Id, isLoopback, WORKER_RANGES } from '@wakeline/domain';
import { z } from 'zod';
import { ClaimRules } from './access/claims.js';

function wholeNumber(min: number, max: number): z.ZodType<number> {
  const message = `must be a whole number from ${min} to ${max}`;
  return z.string().regex(/^\d+$/, message).transform(Number).pipe(z.number().min(min, message).max(max, message));
}

function workerSetting(name: keyof typeof WORKER_RANGES): z.ZodPrefault<z.ZodType<number>> {
  const { min, max, defaultValue } = WORKER_RANGES[name];
  return wholeNumber(min, max).prefault(String(defaultValue));
}

function isReadable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return !statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/**
 * Whether a NATS `.creds` file has its two blocks, whose marker lines end in `JWT---` and `SEED---`. A missing or
 * unreadable file passes here, because the file's own check reports that.
 */
function holdsCredentials(path: string | undefined): boolean {
  return !path || !isReadable(path) || /JWT-{3}.*SEED-{3}/s.test(readFileSync(path, 'utf8'));
}

/**
 * Whether a URL is safe to fetch signing keys from. Keys that come over plain HTTP from another host could be anyone's.
 */
export function isSafeUrl(text: string): boolean {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url?.protocol === 'https:' || (url?.protocol === 'http:' && isLoopback(url.host));
}

const OptionalText = z.string().optional();
const ReadableFile = z.string().refine(isReadable, 'must name a file that this user can read').optional();
const TokenHash = z
  .string()
  .regex(/^[\da-f]{64}$/i, "must be 64 hex digits: the token's SHA-256, and not the token")
  .toLowerCase()
  .optional();
const SafeUrl = z.string().refine(isSafeUrl, 'must be an https:// URL, or an http:// one on loopback').optional();

/** Every variable that configures a service. The manual's page of settings is generated from this schema. */
export const Settings = z.object({
  WAKELINE_HOST: z
    .string()
    .prefault('127.0.0.1')
    .describe('The address that `serve` listens on. The headers `Host` and `Origin` are checked only on loopback'),
  WAKELINE_PORT: wholeNumber(0, 65_535).prefault('7420').describe('The port that `serve` listens on'),
  WAKELINE_DRAIN_MS: wholeNumber(0, 60_000)
    .prefault('2000')
    .describe('How long `serve` continues to serve after SIGTERM, while its readiness probe fails'),
  WAKELINE_LOG_LEVEL: z
    .enum(['debug', 'info', 'warn', 'error', 'silent'])
    .optional()
    .describe('`debug`, `info`, `warn`, `error` or `silent`. Unless set, `info`, and `warn` for `dev`'),
  WAKELINE_AWAIT_RESTORE: z
    .stringbool({ error: 'must be true or false' })
    .prefault('false')
    .describe('Serve nothing until the log has been restored'),

  WAKELINE_ACCESS: z
    .enum(['tokens', 'open'])
    .optional()
    .describe('`tokens`, which an admin token or an issuer implies; or `open`, where anyone is an admin'),
  WAKELINE_ADMIN_TOKEN_SHA256: TokenHash.describe('The SHA-256, in hex, of the first admin token'),
  WAKELINE_WORKER_TOKEN_SHA256: TokenHash.describe(
    'The SHA-256, in hex, of a token that has the role `worker` and never expires',
  ),
  WAKELINE_RATE_LIMIT: wholeNumber(0, 1_000_000)
    .prefault('1000')
    .describe(
      'Requests a second for each caller, and for each address that has no valid token, in each process. 0 is no limit',
    ),
  WAKELINE_OIDC_ISSUER: SafeUrl.describe(
    'The `iss` of the JWTs to accept. [Another issuer](../operations/access.md#several-issuers) has the same variables with a name, as in `WAKELINE_OIDC_STAFF_ISSUER`',
  ),
  WAKELINE_OIDC_AUDIENCE: z.string().prefault('wakeline').describe('The `aud` that the JWTs must have'),
  WAKELINE_OIDC_RULES: ClaimRules.optional().describe('JSON that maps the claims of the JWTs to roles and agent ids'),
  WAKELINE_OIDC_JWKS_URL: SafeUrl.describe("The URL of the issuer's keys. Unless set, it is found by discovery"),
  WAKELINE_OIDC_CA_FILE: ReadableFile.describe(
    "The certificates to trust when fetching the keys, in place of the system's",
  ),
  WAKELINE_OIDC_TOKEN_FILE: ReadableFile.describe(
    'A file with a bearer token for fetching the keys, which the Kubernetes API requires',
  ),
  WAKELINE_OIDC_CLIENT_ID: OptionalText.describe(
    'The public client that [the dashboard signs in](../operations/access.md#signing-in-to-the-dashboard) as. It is accepted as an audience too',
  ),
  WAKELINE_OIDC_SCOPES: z
    .string()
    .regex(/(^| )openid( |$)/, 'must include openid, with spaces between the scopes')
    .prefault('openid profile email')
    .describe('The scopes that the dashboard asks for'),
  WAKELINE_OIDC_TOKEN_ORIGIN: SafeUrl.describe("The origin of the token endpoint, if it is not the issuer's own"),

  WAKELINE_POOL: Id.prefault('default').describe('The pool whose conversations and runs a worker takes'),
  WAKELINE_SKILLS_FILE: ReadableFile.describe(
    "The programs and prompts that a worker's [runs](../concepts/runs.md) may use, in YAML or JSON",
  ),
  WAKELINE_BOARDS_FILE: ReadableFile.describe(
    'The [boards](../guides/merge-bundles.md#let-a-worker-bundle) that a worker bundles, in YAML or JSON',
  ),
  WAKELINE_TOOLS_FILE: ReadableFile.describe(
    "The programs and MCP servers that are [agents' tools](../guides/give-tools.md), in YAML or JSON",
  ),
  WAKELINE_WORKSPACES_DIR: z
    .string()
    .optional()
    .describe(
      "The folder of conversations' [workspaces](../guides/give-tools.md#files). `dev` has one in its data folder",
    ),
  WAKELINE_MAX_RUNS: workerSetting('maxRuns').describe('The most runs that a worker runs at once'),
  WAKELINE_MAX_AGENTS: workerSetting('maxAgents').describe(
    'The most agents that a worker keeps, which is also the most turns that it runs at once',
  ),
  WAKELINE_AGENT_IDLE_MS: workerSetting('idleMs').describe('An agent that is idle this long is disposed of'),
  WAKELINE_MEMORY_MIB: wholeNumber(1, 10_000_000)
    .optional()
    .describe('Past this resident size, idle agents are disposed of. Unless set, 80% of what the process may use'),
  WAKELINE_TURN_TTL_MS: workerSetting('ttlMs').describe(
    'Another worker takes a turn or a run over when its worker has sent no heartbeat for this long',
  ),
  WAKELINE_TURN_GRACE_MS: workerSetting('graceMs').describe(
    'How long a stopping worker lets turns and steps run on before it gives them back. `dev` waits at most 2 s',
  ),
  WAKELINE_SECRETS_DIR: OptionalText.describe(
    "A folder of [providers' keys](../guides/choose-a-model.md). Unless set, none, and for `dev`, `secrets` in its data folder",
  ),

  WAKELINE_PROXY_TRANSCRIPTS: z
    .stringbool({ error: 'must be true or false' })
    .prefault('true')
    .describe('Whether [the model proxy](../guides/proxy-model-calls.md) records prompts and replies'),
  WAKELINE_PROXY_GRACE_MS: wholeNumber(0, 3_600_000)
    .prefault('60000')
    .describe('How long a stopping proxy lets calls run on before it cuts them off. `dev` waits at most 2 s'),

  WAKELINE_NATS_URL: OptionalText.describe(
    'One URL, or several with commas between; `tls://` demands TLS. Unless set, `nats://127.0.0.1:4222`, and `dev` starts its own server',
  ),
  WAKELINE_NATS_USER: OptionalText.describe('The NATS user, unless the URL has one'),
  WAKELINE_NATS_PASSWORD: OptionalText.describe('The password of the NATS user'),
  WAKELINE_NATS_CREDS_FILE: ReadableFile.refine(holdsCredentials, 'must hold a NATS user JWT and its seed').describe(
    'A `.creds` file, for a NATS that takes user JWTs',
  ),
  WAKELINE_NATS_CA_FILE: ReadableFile.describe("The certificates to trust, in place of the system's. It demands TLS"),
  WAKELINE_NATS_CERT_FILE: ReadableFile.describe('A client certificate for NATS'),
  WAKELINE_NATS_KEY_FILE: ReadableFile.describe('The key of the client certificate for NATS'),
  WAKELINE_NATS_INBOX_PREFIX: z
    .string()
    .regex(/^[\w-]+(\.[\w-]+)*$/, 'must be a subject such as _INBOX.ops, with no wildcard')
    .optional()
    .describe(
      'The prefix of the subjects that replies arrive on. Unless set, `_INBOX.<user>`, or `_INBOX` with no user',
    ),
  WAKELINE_NATS_MONITOR_URL: z
    .url({ protocol: /^https?$/, error: 'must look like http://127.0.0.1:8222' })
    .optional()
    .describe(
      "nats-server's monitoring port, where lifecycle learns its sync setting, and what is wrong with its disk",
    ),
  WAKELINE_LOG_REPLICAS: wholeNumber(1, 5)
    .prefault('1')
    .describe('How many NATS nodes keep a copy of the log. It applies when the stream is created'),
  WAKELINE_BLOB_GRACE_MS: wholeNumber(7000, 86_400_000)
    .prefault('30000')
    .describe('Lifecycle erases a blob that no event has named for this long'),
  WAKELINE_ARCHIVE_DIR: OptionalText.describe(
    'The folder to which lifecycle copies entities before a retention rule erases them. For `dev`, `archive` in its data folder',
  ),

  WAKELINE_DATABASE_URL: z
    .string()
    .regex(/^postgres(ql)?:\/\//, 'must start with postgres://')
    .optional()
    .describe('Postgres, for the registry and persistence. Unless set, `dev` starts PGlite'),
  WAKELINE_DATABASE_TLS: z
    .enum(['disable', 'require', 'verify-full'])
    .optional()
    .describe("`disable`, `require` (no check of the server) or `verify-full`. Unless set, the URL's `sslmode`"),
  WAKELINE_DATABASE_CA_FILE: ReadableFile.describe(
    "The certificates to trust, in place of the system's. It implies `verify-full`",
  ),
  WAKELINE_DATABASE_CERT_FILE: ReadableFile.describe('A client certificate for Postgres. It implies `verify-full`'),
  WAKELINE_DATABASE_KEY_FILE: ReadableFile.describe('The key of the client certificate for Postgres'),
});
export type Settings = z.output<typeof Settings>;
