import { readFileSync } from 'node:fs';
import { connect, credsAuthenticator, errors, RequestOne, type ConnectionOptions } from '@nats-io/transport-node';
import { natsOptions, type NatsAccess } from '@wakeline/domain';
import { Log } from './log.js';

// After each request that succeeds, the client makes an Error that nobody sees. Its stack costs a twentieth of a command.
const ANSWERED = new errors.RequestError('cancelled');
const cancel = Reflect.get(RequestOne.prototype, 'cancel');
RequestOne.prototype.cancel = function (error: Error = ANSWERED): void {
  cancel.call(this, error);
};

/** The file of credentials is read at each reconnection, so it can be rotated. */
export async function connectLog(urls: string, access: NatsAccess = {}, more: ConnectionOptions = {}): Promise<Log> {
  const { credsFile } = access;
  const authenticator = credsFile ? credsAuthenticator(() => readFileSync(credsFile)) : undefined;
  const options = natsOptions(urls, access);
  return Log.open(await connect({ ...options, authenticator, ...more }), options.inboxPrefix);
}
