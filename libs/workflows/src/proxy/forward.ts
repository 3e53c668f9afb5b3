import type { IncomingHttpHeaders } from 'node:http';
import { messageOf, PROXY_TOKENS_TRAILER } from '@wakeline/domain';
import { hasNotConnected } from '@wakeline/models';
import { outboundRequest } from '@wakeline/worker';
import { PermanentError } from '../engine/run-failure.js';

/** These describe the connection to the relay, and not the request. */
const CONNECTION_HEADERS = ['host', 'connection', 'content-length', 'transfer-encoding', 'keep-alive', 'expect'];
/** The headers of a response that an SDK acts on. */
const RECORDED_HEADERS = ['content-type', 'retry-after', 'x-should-retry'];

/** An SDK's request, without its key. */
export interface RelayedRequest {
  method: string;
  path: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface RelayedResponse {
  status: number;
  headers: Record<string, string>;
  body: string;
}

/** Sends a request to the model proxy, and returns the whole response with the tokens that the call has used. */
export async function forwardToProxy(
  proxyUrl: string,
  key: string,
  { method, path, headers, body }: RelayedRequest,
  signal: AbortSignal,
): Promise<RelayedResponse & { tokens: number }> {
  const ownHeaders = Object.entries(headers).filter(([name]) => !CONNECTION_HEADERS.includes(name));
  const sentHeaders = { ...Object.fromEntries(ownHeaders), authorization: `Bearer ${key}`, te: 'trailers' };
  try {
    const response = await outboundRequest(proxyUrl + path, { method, headers: sentHeaders, body, signal });
    const text = await response.body.text();
    const recorded = Object.entries(response.headers).filter(([name]) => RECORDED_HEADERS.includes(name));
    return {
      status: response.statusCode,
      headers: Object.fromEntries(recorded) as Record<string, string>,
      body: text,
      tokens: Number(response.trailers[PROXY_TOKENS_TRAILER]) || 0,
    };
  } catch (cause) {
    signal.throwIfAborted();
    const message = `No whole answer came from the model proxy at ${proxyUrl}: ${messageOf(cause)}`;
    // A request that has arrived may have cost money, so only the SDK decides whether to send it again.
    throw hasNotConnected(cause) ? new Error(message, { cause }) : new PermanentError(message);
  }
}
