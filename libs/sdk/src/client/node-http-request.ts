import { request as httpRequest, type IncomingMessage } from 'node:http';
import { sendWithFetch, type SendHttpRequest } from './http-request.js';

/**
 * Sends an HTTP request with `node:http`, because Node's `fetch` is slow to load and costs more for each request. Only
 * HTTPS and redirects are left to `fetch`.
 */
export const sendWithNode: SendHttpRequest = async (url, request) => {
  if (!url.startsWith('http:')) return sendWithFetch(url, request);

  const { body, ...options } = request;
  const response = await new Promise<IncomingMessage>((resolve, reject) =>
    httpRequest(url, options, resolve).on('error', reject).end(body),
  );

  const { statusCode: status = 0, headers } = response;
  const isRedirect = Boolean(headers.location) && status >= 300 && status < 400;
  if (isRedirect) {
    // Discarding the body frees the connection.
    response.resume();
    return sendWithFetch(url, request);
  }
  return { status, contentType: headers['content-type'] ?? '', chunks: response.setEncoding('utf8') };
};
