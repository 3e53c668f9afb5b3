// Turns a NATS URL and credentials into options for the NATS client, for every process that connects to NATS.
import { WakelineError } from '../core/problem.js';

export const DEFAULT_NATS_URL = 'nats://127.0.0.1:4222';

/** The credentials with which a client authenticates to NATS, and the files that it needs for TLS. */
export interface NatsAccess {
  user?: string | undefined;
  password?: string | undefined;
  credsFile?: string | undefined;
  caFile?: string | undefined;
  certFile?: string | undefined;
  keyFile?: string | undefined;
  inboxPrefix?: string | undefined;
}

/** The options of the NATS client's `connect` that Wakeline sets. The domain doesn't import the client's own type. */
export interface NatsOptions {
  servers: string[];
  user?: string;
  pass?: string;
  token?: string;
  tls?: Pick<NatsAccess, 'caFile' | 'certFile' | 'keyFile'> & { host?: string | undefined };
  inboxPrefix?: string;
  maxReconnectAttempts: number;
  reconnectTimeWait: number;
  ignoreAuthErrorAbort: boolean;
  pingInterval: number;
  timeout: number;
  noAsyncTraces: boolean;
}

type Credentials = Pick<NatsOptions, 'user' | 'pass' | 'token'>;

const RECONNECT_FOREVER = -1;
const VALID_IN_SUBJECT = /^[\w-]+$/;
const IPV6_BRACKETS = /^\[|]$/g;

/** Reads the variables `WAKELINE_NATS_…`. A blank variable counts as unset. */
export function natsAccessFrom(env: Record<string, string | undefined>): NatsAccess {
  const read = (name: string): string | undefined => env[`WAKELINE_NATS_${name}`]?.trim() || undefined;
  return {
    user: read('USER'),
    password: read('PASSWORD'),
    credsFile: read('CREDS_FILE'),
    caFile: read('CA_FILE'),
    certFile: read('CERT_FILE'),
    keyFile: read('KEY_FILE'),
    inboxPrefix: read('INBOX_PREFIX'),
  };
}

/**
 * Builds the client's options for one URL, or for several URLs with commas between them.
 * `access.credsFile` is left to the caller, because the domain can't read a file.
 */
export function natsOptions(urlList: string, access: NatsAccess = {}): NatsOptions {
  const urls = urlList.split(',').map(parseNatsUrl);
  const credentials = credentialsOf(urls[0], access);
  const tls = tlsOptionsOf(urls, access);
  const inboxPrefix = access.inboxPrefix ?? privateInboxOf(credentials);

  return {
    servers: urls.map(({ host }) => host),
    ...credentials,
    ...(tls && { tls }),
    ...(inboxPrefix && { inboxPrefix }),
    maxReconnectAttempts: RECONNECT_FOREVER,
    reconnectTimeWait: 500,
    // A server that has restarted with the wrong users may get the right users back, so the client keeps trying.
    ignoreAuthErrorAbort: true,
    // Two unanswered pings end a connection. These two times limit how long a client stays with a frozen node.
    pingInterval: 2000,
    timeout: 5000,
    noAsyncTraces: true,
  };
}

/** The error doesn't quote the URL, which may hold a password. */
function parseNatsUrl(text: string): URL {
  const url = text.includes('://') ? text.trim() : `nats://${text.trim()}`;
  if (/^(nats|tls):\/\/./.test(url) && URL.canParse(url)) return new URL(url);
  throw new WakelineError('validation', 'A NATS URL must look like nats://127.0.0.1:4222');
}

/** The client ignores credentials in a URL, so they become options here. They take precedence over `access`. */
function credentialsOf(url: URL | undefined, { user, password }: NatsAccess): Credentials {
  const urlUser = decodeCredential(url?.username);
  const urlPassword = decodeCredential(url?.password);
  if (urlUser) return urlPassword ? { user: urlUser, pass: urlPassword } : { token: urlUser };

  if (user && password) return { user, pass: password };
  if (user || password) {
    throw new WakelineError('validation', 'WAKELINE_NATS_USER and WAKELINE_NATS_PASSWORD must be set together');
  }
  return {};
}

function decodeCredential(encoded = ''): string {
  try {
    return decodeURIComponent(encoded);
  } catch {
    throw new WakelineError('validation', 'A "%" in the user or password of a NATS URL must be written as %25');
  }
}

function tlsOptionsOf(urls: URL[], { caFile, certFile, keyFile }: NatsAccess): NatsOptions['tls'] {
  if (Boolean(certFile) !== Boolean(keyFile)) {
    throw new WakelineError('validation', 'WAKELINE_NATS_CERT_FILE and WAKELINE_NATS_KEY_FILE must be set together');
  }

  const [firstUrl] = urls;
  if (firstUrl?.protocol !== 'tls:' && !caFile && !certFile) return undefined;

  // The client checks a certificate against a host name by itself, but not against an IP address.
  const host = urls.length === 1 ? firstUrl?.hostname.replace(IPV6_BRACKETS, '') : undefined;
  return { caFile, certFile, keyFile, host };
}

/** If each user has an inbox of its own, NATS's permissions can keep a user from reading the replies to other users. */
function privateInboxOf({ user }: Credentials): string | undefined {
  return user && VALID_IN_SUBJECT.test(user) ? `_INBOX.${user}` : undefined;
}
