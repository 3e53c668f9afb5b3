import { readFileSync } from 'node:fs';
import { connect, credsAuthenticator, type ConnectionOptions } from '@nats-io/transport-node';
import { natsOptions, type NatsAccess } from '@wakeline/domain';
import { Log } from './log.js';

/** The file of credentials is read at each reconnection, so it can be rotated. */
export async function connectLog(urls: string, access: NatsAccess = {}, more: ConnectionOptions = {}): Promise<Log> {
  const { credsFile } = access;
  const authenticator = credsFile ? credsAuthenticator(() => readFileSync(credsFile)) : undefined;
  const options = natsOptions(urls, access);
  return Log.open(await connect({ ...options, authenticator, ...more }), options.inboxPrefix);
}
