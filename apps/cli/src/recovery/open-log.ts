import { DEFAULT_NATS_URL, isLoopback, messageOf, natsAccessFrom, natsOptions, WakelineError } from '@wakeline/domain';
import { connectLog, type Log } from '@wakeline/log';
import type { Shared } from '../flags.js';

export interface LogOptions extends Shared {
  nats?: string;
}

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
  const [urls, access] = [logAddress(flags, process.env), natsAccessFrom(process.env)];
  const options = natsOptions(urls, access);
  return connectLog(urls, access, { maxReconnectAttempts: 10 }).catch((error: unknown) => {
    throw new WakelineError(
      'unavailable',
      `Can't reach NATS at ${options.servers.join(', ')}: ${messageOf(error)}; name it with --nats, or start \`wakeline dev\``,
    );
  });
}
