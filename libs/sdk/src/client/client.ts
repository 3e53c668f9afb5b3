import { readFile } from 'node:fs/promises';
import { messageOf, natsAccessFrom, type NatsAccess } from '@wakeline/domain';
import { decodeText } from '../encoding.js';
import { BaseClient, type BaseClientOptions } from './base-client.js';
import { HttpTransport } from './http-transport.js';
import { NatsTransport } from './nats-transport.js';
import { sendWithNode } from './node-http-request.js';
import { invalidTokenError, type TokenSource } from './token.js';

const DEFAULT_URL = 'http://127.0.0.1:7420';
const NATS_SCHEME = /^(nats|tls):/;

/** How a client reaches Wakeline. Every option has a default, so `new Client()` works beside `wakeline dev`. */
export interface ClientOptions extends BaseClientOptions {
  /**
   * The address of the gateway (`http://…`, `https://…`) or of NATS (`nats://…`, `tls://…`). By default it is the
   * variable `WAKELINE_URL`, or else `http://127.0.0.1:7420`, where `wakeline dev` listens.
   */
  url?: string | undefined;
  /**
   * The caller's token, or a function that returns the current token before each request. By default it is the variable
   * `WAKELINE_TOKEN`, or else what the file named by `WAKELINE_TOKEN_FILE` holds at each request.
   */
  token?: TokenSource | undefined;
  /** The credentials and TLS settings for a NATS URL. By default they come from the `WAKELINE_NATS_*` variables. */
  nats?: NatsAccess | undefined;
}

/**
 * Wakeline's client for Node, over HTTP or NATS. Each kind of entity has a property, such as `agents`, `conversations`
 * or `runs`, with a typed method for each of its commands and queries.
 *
 * A call retries through an outage, and a command that is retried takes effect only once. A query sees this client's
 * own earlier commands. A call that fails rejects with a `WakelineError`, which has a `code` and often a `reason`.
 *
 * @example
 * const client = new Client({ url: 'http://127.0.0.1:7420' });
 * await client.agents.register('report-1', { name: 'report', version: '1.0.0' });
 * const { items } = await client.agents.list({ state: 'unknown' });
 * await client.close();
 */
export class Client extends BaseClient {
  /** Creates a client, which connects at its first call. It throws a `validation` error if the URL is not valid. */
  constructor(options: ClientOptions = {}) {
    const url = wakelineUrlOf(options.url);
    const transport = NATS_SCHEME.test(url)
      ? new NatsTransport(url, options.nats ?? natsAccessFrom(process.env))
      : new HttpTransport(url, sendWithNode);
    super(transport, { ...options, token: options.token ?? tokenFromEnvironment });
  }
}

export function wakelineUrlOf(givenUrl: string | undefined): string {
  return (givenUrl ?? process.env.WAKELINE_URL)?.trim() || DEFAULT_URL;
}

/**
 * The default source of a token. It reads the file for each request, because Kubernetes rotates a pod's token in place.
 */
export async function tokenFromEnvironment(): Promise<string | undefined> {
  const token = process.env.WAKELINE_TOKEN;
  const path = process.env.WAKELINE_TOKEN_FILE?.trim();
  if (token?.trim() || !path) return token;

  const bytes = await readFile(path).catch((cause: unknown) => {
    throw invalidTokenError(`WAKELINE_TOKEN_FILE can't be read: ${messageOf(cause)}`);
  });
  const tokenInFile = decodeText(bytes);
  // An empty file must not count as "no token", because `wakeline dev` takes a caller with no token for an admin.
  if (!tokenInFile.trim()) throw invalidTokenError(`WAKELINE_TOKEN_FILE names an empty file: ${path}`);
  return tokenInFile;
}
