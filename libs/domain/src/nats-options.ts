import { WakelineError } from './problem.js';

export interface NatsOptions {
  servers: string[];
  user?: string;
  pass?: string;
  token?: string;
  maxReconnectAttempts: number;
  reconnectTimeWait: number;
  pingInterval: number;
  noAsyncTraces: boolean;
}

/** Client options for a URL, or several with commas between. The client itself ignores a URL's credentials. */
export function natsOptions(urls: string): NatsOptions {
  const parsed = urls.split(',').map((part) => {
    const url = part.includes('://') ? part.trim() : `nats://${part.trim()}`;
    if (/^(nats|tls):\/\/./.test(url) && URL.canParse(url)) return new URL(url);
    throw new WakelineError('validation', 'A NATS URL must look like nats://127.0.0.1:4222');
  });
  const [user, pass] = [parsed[0]?.username, parsed[0]?.password].map((part) => decodeURIComponent(part ?? ''));
  return {
    servers: parsed.map(({ host }) => host),
    ...(pass ? { user, pass } : user ? { token: user } : {}),
    ...(parsed[0]?.protocol === 'tls:' && { tls: {} }),
    maxReconnectAttempts: -1,
    reconnectTimeWait: 500,
    pingInterval: 5000,
    noAsyncTraces: true,
  };
}
