import { errors } from '@nats-io/transport-node';
import { DEFAULT_NATS_URL, isLoopback, messageOf, natsAccessFrom, natsOptions, WakelineError } from '@wakeline/domain';
import { connectLog, type Log } from '@wakeline/log';
import pRetry from 'p-retry';
import type { Shared } from '../flags.js';
import { note } from '../output.js';

export interface LogOptions extends Shared {
  nats?: string;
  waitMs?: number;
}

const RETRY_MS = 1000;

const ifNats = (url?: string): string | undefined => url?.match(/^(nats|tls):.*/)?.[0];

/** Two `wakeline dev`s can run on one machine, and only the one on the default port is likely to have the default NATS. */
function isDefaultGateway(url: string): boolean {
  return URL.canParse(url) && isLoopback(new URL(url).host) && new URL(url).port === '7420';
}

/** A person who names one Wakeline must not silently work on the log of another. */
export function logAddress({ nats, url }: LogOptions, env: NodeJS.ProcessEnv): string {
  const named = env.WAKELINE_URL?.trim();
  const given = nats || ifNats(url) || env.WAKELINE_NATS_URL?.trim() || (!url && ifNats(named));
  if (given) return given;
  const elsewhere = named && !isDefaultGateway(named);
  if (!url && !elsewhere) return DEFAULT_NATS_URL;
  const instead = url ? '--url' : 'WAKELINE_URL';
  throw new WakelineError('validation', `This command works on the log itself, so it needs --nats and not ${instead}`);
}

export async function openLog(flags: LogOptions): Promise<Log> {
  const urls = logAddress(flags, process.env);
  const access = natsAccessFrom(process.env);
  const servers = natsOptions(urls, access).servers.join(', ');
  const connect = (): Promise<Log> => connectLog(urls, access, { maxReconnectAttempts: 10 });
  return waitFor(`NATS at ${servers}`, flags, connect).catch((error: unknown) => {
    const remedy =
      error instanceof errors.AuthorizationError
        ? 'check WAKELINE_NATS_USER and WAKELINE_NATS_PASSWORD'
        : 'name it with --nats, or start `wakeline dev`';
    throw new WakelineError('unavailable', `Can't reach NATS at ${servers}: ${messageOf(error)}; ${remedy}`);
  });
}

/** Repeats an attempt for as long as `--wait-ms` allows, and says why whenever the reason changes. */
export function waitFor<T>(what: string, { waitMs = 0 }: LogOptions, attempt: () => Promise<T>): Promise<T> {
  if (waitMs === 0) return attempt();
  let lastReason = '';
  return pRetry(attempt, {
    retries: Infinity,
    maxRetryTime: waitMs,
    minTimeout: RETRY_MS,
    maxTimeout: RETRY_MS,
    onFailedAttempt({ error }) {
      const reason = messageOf(error);
      if (reason !== lastReason) note(`waiting for ${what}: ${reason}`);
      lastReason = reason;
    },
  });
}
