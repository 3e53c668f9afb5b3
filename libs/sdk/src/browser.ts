// `wakeline/browser`
import { BaseClient, type BaseOptions } from './client/base.js';
import { byFetch } from './client/exchange.js';
import { HttpTransport } from './client/http.js';

export { contextInput, parseWithLiterals } from '@wakeline/domain';
export * from './portable.js';

export interface ClientOptions extends BaseOptions {
  /** The gateway, which must be of the page's own origin. */
  url: string;
}

/** The client for a web page. */
export class Client extends BaseClient {
  constructor(options: ClientOptions) {
    super(new HttpTransport(options.url, byFetch), options);
  }
}
