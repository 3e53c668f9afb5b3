import { readFile } from 'node:fs/promises';
import { messageOf, natsAccessFrom, type NatsAccess } from '@wakeline/domain';
import { decodeText } from '../encoding.js';
import { BaseClient, type BaseOptions } from './base.js';
import { HttpTransport } from './http.js';
import { NatsTransport } from './nats.js';
import { byNode } from './node-exchange.js';
import { unusableToken, type TokenSource } from './token.js';

const DEFAULT_URL = 'http://127.0.0.1:7420';

export interface ClientOptions extends BaseOptions {
  /** The gateway (`http://…`) or NATS (`nats://…`). By default `WAKELINE_URL`, or else the local `wakeline dev`. */
  url?: string | undefined;
  /** The bearer token. By default `WAKELINE_TOKEN`, or what the file `WAKELINE_TOKEN_FILE` holds at each request. */
  token?: TokenSource | undefined;
  /** Credentials and TLS for a NATS URL. By default the `WAKELINE_NATS_*` variables. */
  nats?: NatsAccess | undefined;
}

/** The client for Node, over HTTP or NATS. */
export class Client extends BaseClient {
  constructor(options: ClientOptions = {}) {
    const url = (options.url ?? process.env.WAKELINE_URL)?.trim() || DEFAULT_URL;
    const transport = /^(nats|tls):/.test(url)
      ? new NatsTransport(url, options.nats ?? natsAccessFrom(process.env))
      : new HttpTransport(url, byNode);
    super(transport, { ...options, token: options.token ?? tokenFromEnvironment });
  }
}

/** The file is read for each request, since Kubernetes rotates a pod's token in place. */
export async function tokenFromEnvironment(): Promise<string | undefined> {
  const { WAKELINE_TOKEN: token, WAKELINE_TOKEN_FILE: file } = process.env;
  if (token?.trim() || !file?.trim()) return token;
  const bytes = await readFile(file.trim()).catch((cause: unknown) => {
    throw unusableToken(`WAKELINE_TOKEN_FILE can't be read: ${messageOf(cause)}`);
  });
  const text = decodeText(bytes);
  // With no token at all, `dev` would take the caller for an admin.
  if (!text.trim()) throw unusableToken(`WAKELINE_TOKEN_FILE names an empty file: ${file.trim()}`);
  return text;
}
