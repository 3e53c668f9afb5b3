import { request as send, type IncomingMessage } from 'node:http';
import { byFetch, type Exchange } from './exchange.js';

/** Node's `fetch` is slow to load and costly for each request, so it is left for TLS and redirects. */
export const byNode: Exchange = async (url, request) => {
  if (!url.startsWith('http:')) return byFetch(url, request);
  const { body, ...options } = request;
  const response = await new Promise<IncomingMessage>((resolve, reject) =>
    send(url, options, resolve).on('error', reject).end(body),
  );
  const { statusCode: status = 0, headers } = response;
  if (headers.location && status >= 300 && status < 400) return (response.resume(), byFetch(url, request));
  return { status, type: headers['content-type'] ?? '', texts: response.setEncoding('utf8') };
};
