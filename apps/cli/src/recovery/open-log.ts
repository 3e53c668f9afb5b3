import { DEFAULT_NATS_URL, messageOf, natsAccessFrom, natsOptions, WakelineError } from '@wakeline/domain';
import { connectLog, type Log } from '@wakeline/log';
import type { Shared } from '../flags.js';

export interface LogOptions extends Shared {
  nats?: string;
}

export async function openLog({ nats, url }: LogOptions): Promise<Log> {
  const given = nats ?? (url?.match(/^(nats|tls):.*/)?.[0] || process.env.WAKELINE_NATS_URL?.trim());
  // Otherwise a person who names one Wakeline would silently work on the log of another.
  if (url && !given)
    throw new WakelineError('validation', 'This command works on the log itself, so it needs --nats and not --url');
  const [urls, access] = [given || DEFAULT_NATS_URL, natsAccessFrom(process.env)];
  const options = natsOptions(urls, access);
  return connectLog(urls, access, { maxReconnectAttempts: 10 }).catch((error: unknown) => {
    throw new WakelineError(
      'unavailable',
      `Can't reach NATS at ${options.servers.join(', ')}: ${messageOf(error)}; name it with --nats, or start \`wakeline dev\``,
    );
  });
}
