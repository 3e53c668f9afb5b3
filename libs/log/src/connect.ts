import { readFileSync } from 'node:fs';
import { connect, credsAuthenticator, type ConnectionOptions, type NatsConnection } from '@nats-io/transport-node';
import { natsOptions, type NatsAccess } from '@wakeline/domain';

/** The file of credentials is read at each reconnection, so it can be rotated. */
export function connectNats(urls: string, access: NatsAccess, more: ConnectionOptions): Promise<NatsConnection> {
  const { credsFile } = access;
  const authenticator = credsFile ? credsAuthenticator(() => readFileSync(credsFile)) : undefined;
  return connect({ ...natsOptions(urls, access), authenticator, ...more });
}
