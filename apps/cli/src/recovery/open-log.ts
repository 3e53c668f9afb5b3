import { errors } from '@nats-io/transport-node';
import { DEFAULT_NATS_URL, isLoopback, messageOf, natsAccessFrom, natsOptions, WakelineError } from '@wakeline/domain';
import { connectLog, type Log } from '@wakeline/log';
import pRetry from 'p-retry';
import type { CommonFlags } from '../flags.js';
import { printNote } from '../output.js';

const RETRY_INTERVAL_MS = 1000;
const MAX_RECONNECT_ATTEMPTS = 10;
const DEFAULT_GATEWAY_PORT = '7420';

export interface LogFlags extends CommonFlags {
  nats?: string;
  waitMs?: number;
}

/** Connects straight to the log in NATS, for the commands that bypass Wakeline's API: verify, backup and restore. */
export async function openLog(flags: LogFlags): Promise<Log> {
  const address = logAddressOf(flags, process.env);
  const access = natsAccessFrom(process.env);
  const servers = natsOptions(address, access).servers.join(', ');
  const connect = (): Promise<Log> => connectLog(address, access, { maxReconnectAttempts: MAX_RECONNECT_ATTEMPTS });

  return retryWhileWaiting(`NATS at ${servers}`, flags, connect).catch((error: unknown) => {
    const remedy =
      error instanceof errors.AuthorizationError
        ? 'check WAKELINE_NATS_USER and WAKELINE_NATS_PASSWORD'
        : 'name it with --nats, or start `wakeline dev`';
    throw new WakelineError('unavailable', `Can't reach NATS at ${servers}: ${messageOf(error)}; ${remedy}`);
  });
}

/**
 * Chooses the NATS address from the flags and the environment. If they name only an HTTP gateway, it throws and does
 * not use the default, so that a user who names one Wakeline never silently works on the log of another.
 */
export function logAddressOf({ nats, url }: LogFlags, env: NodeJS.ProcessEnv): string {
  const explicitAddress = nats || asNatsUrl(url) || env.WAKELINE_NATS_URL?.trim();
  if (explicitAddress) return explicitAddress;
  if (url) throw needsNatsFlagError('--url');

  const envUrl = env.WAKELINE_URL?.trim();
  const envNatsUrl = asNatsUrl(envUrl);
  if (envNatsUrl) return envNatsUrl;
  if (envUrl && !isDefaultGateway(envUrl)) throw needsNatsFlagError('WAKELINE_URL');
  return DEFAULT_NATS_URL;
}

/** Retries an attempt for as long as `--wait-ms` allows, and prints the reason for the wait whenever it changes. */
export function retryWhileWaiting<T>(awaited: string, { waitMs = 0 }: LogFlags, attempt: () => Promise<T>): Promise<T> {
  if (waitMs === 0) return attempt();

  let lastReason = '';
  return pRetry(attempt, {
    retries: Infinity,
    maxRetryTime: waitMs,
    minTimeout: RETRY_INTERVAL_MS,
    maxTimeout: RETRY_INTERVAL_MS,
    onFailedAttempt({ error }) {
      const reason = messageOf(error);
      if (reason !== lastReason) printNote(`waiting for ${awaited}: ${reason}`);
      lastReason = reason;
    },
  });
}

/** Returns the URL if it is a NATS address. */
function asNatsUrl(url: string | undefined): string | undefined {
  return url?.match(/^(nats|tls):.*/)?.[0];
}

/**
 * Two `wakeline dev`s can run on one machine, and only the one on the default port is likely to use the default NATS.
 */
function isDefaultGateway(url: string): boolean {
  if (!URL.canParse(url)) return false;
  const { host, port } = new URL(url);
  return isLoopback(host) && port === DEFAULT_GATEWAY_PORT;
}

function needsNatsFlagError(given: string): WakelineError {
  return new WakelineError('validation', `This command works on the log itself, so it needs --nats and not ${given}`);
}
