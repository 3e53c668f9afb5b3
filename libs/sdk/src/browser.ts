// The entry point `wakeline/browser`. Nothing that it imports may need Node.
import { BaseClient, type BaseClientOptions } from './client/base-client.js';
import { sendWithFetch } from './client/http-request.js';
import { HttpTransport } from './client/http-transport.js';

export { contextInput, parseWithLiterals } from '@wakeline/domain';
export * from './portable.js';

/** How a web page reaches Wakeline. */
export interface ClientOptions extends BaseClientOptions {
  /**
   * The address of the gateway. The gateway allows no other origin than its own, so this is usually `location.origin`.
   */
  url: string;
}

/**
 * Wakeline's client for a web page, over HTTP. Each kind of entity has a property, such as `agents`, `conversations` or
 * `runs`, with a typed method for each of its commands and queries.
 *
 * A call retries through an outage, and a command that is retried takes effect only once. A query sees this client's
 * own earlier commands. A call that fails rejects with a `WakelineError`, which has a `code` and often a `reason`.
 *
 * @example
 * const client = new Client({ url: location.origin, token });
 * for await (const { event } of client.follow({ kind: 'agent' })) console.log(narrate(event));
 */
export class Client extends BaseClient {
  /** Creates a client. It throws a `validation` error if the URL is not valid. */
  constructor(options: ClientOptions) {
    super(new HttpTransport(options.url, sendWithFetch), options);
  }
}
