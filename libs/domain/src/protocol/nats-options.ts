import { WakelineError } from '../core/problem.js';

export const DEFAULT_NATS_URL = 'nats://127.0.0.1:4222';

/** How to prove oneself to NATS, and how to trust it. */
export interface NatsAccess {
  user?: string | undefined;
  password?: string | undefined;
  credsFile?: string | undefined;
  caFile?: string | undefined;
  certFile?: string | undefined;
  keyFile?: string | undefined;
  inboxPrefix?: string | undefined;
}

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

function decode(part = ''): string {
  try {
    return decodeURIComponent(part);
  } catch {
    throw new WakelineError('validation', 'A "%" in the user or password of a NATS URL must be written as %25');
  }
}

/**
 * Client options for a URL, or several with commas between. The client itself ignores a URL's credentials.
 * A `credsFile` has to be read, and so is left to the caller.
 */
export function natsOptions(urls: string, access: NatsAccess = {}): NatsOptions {
  const parsed = urls.split(',').map((part) => {
    const url = part.includes('://') ? part.trim() : `nats://${part.trim()}`;
    if (/^(nats|tls):\/\/./.test(url) && URL.canParse(url)) return new URL(url);
    throw new WakelineError('validation', 'A NATS URL must look like nats://127.0.0.1:4222');
  });
  const inUrl = [parsed[0]?.username, parsed[0]?.password].map(decode);
  const [user, pass] = inUrl[0] ? inUrl : [access.user, access.password];
  if (!inUrl[0] && !user !== !pass)
    throw new WakelineError('validation', 'WAKELINE_NATS_USER and WAKELINE_NATS_PASSWORD must be set together');
  const { caFile, certFile, keyFile } = access;
  if (!certFile !== !keyFile)
    throw new WakelineError('validation', 'WAKELINE_NATS_CERT_FILE and WAKELINE_NATS_KEY_FILE must be set together');
  // With an inbox of its own, a user can be kept from reading the replies to others.
  const inboxPrefix = access.inboxPrefix ?? (pass && /^[\w-]+$/.test(user ?? '') ? `_INBOX.${user}` : undefined);
  // The client checks a certificate against a host name by itself, but not against an address.
  const host = parsed.length === 1 ? parsed[0]?.hostname.replace(/^\[|]$/g, '') : undefined;
  return {
    servers: parsed.map(({ host }) => host),
    ...(pass ? { user, pass } : user ? { token: user } : {}),
    ...((parsed[0]?.protocol === 'tls:' || caFile || certFile) && { tls: { caFile, certFile, keyFile, host } }),
    ...(inboxPrefix && { inboxPrefix }),
    maxReconnectAttempts: -1,
    reconnectTimeWait: 500,
    // A server that restarts with other users may get the right ones back.
    ignoreAuthErrorAbort: true,
    // Two unanswered pings end a connection. These bound how long a frozen node keeps a client from the others.
    pingInterval: 2000,
    timeout: 5000,
    noAsyncTraces: true,
  };
}
