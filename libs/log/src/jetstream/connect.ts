import { readFileSync } from 'node:fs';
import { connect, credsAuthenticator, errors, RequestOne, type ConnectionOptions } from '@nats-io/transport-node';
import { natsOptions, type NatsAccess } from '@wakeline/domain';
import { Log } from './log.js';

// This patches the NATS client. After each request that succeeds, the client cancels the request with a new Error that
// nobody sees. Capturing that error's stack costs a twentieth of a command's time, so all requests share one Error.
const SHARED_CANCEL_ERROR = new errors.RequestError('cancelled');
const originalCancel = Reflect.get(RequestOne.prototype, 'cancel');
RequestOne.prototype.cancel = function (error: Error = SHARED_CANCEL_ERROR): void {
  originalCancel.call(this, error);
};

/** Connects to NATS, and opens the log on that connection. */
export async function connectLog(
  urls: string,
  access: NatsAccess = {},
  overrides: ConnectionOptions = {},
): Promise<Log> {
  const { credsFile } = access;
  // The file of credentials is read at each reconnection, so that it can be rotated.
  const authenticator = credsFile ? credsAuthenticator(() => readFileSync(credsFile)) : undefined;
  const options = natsOptions(urls, access);
  const nats = await connect({ ...options, authenticator, ...overrides });
  return Log.open(nats, options.inboxPrefix);
}
