// The proxy's own errors, in each provider's format, so that the provider's SDK shows them.
import type { ServerResponse } from 'node:http';
import { CAP_REFUSAL_REASONS, type ProxyProvider, type WakelineError } from '@wakeline/domain';

const PAYMENT_REQUIRED = 402;
/** At this status Codex turns from a WebSocket to plain requests at once. At any other it retries for seconds first. */
const UPGRADE_REQUIRED = 426;

/** By HTTP status, the names that Anthropic and Google give the error. */
const ERROR_NAMES: Record<number, { anthropic: string; gemini: string } | undefined> = {
  400: { anthropic: 'invalid_request_error', gemini: 'INVALID_ARGUMENT' },
  401: { anthropic: 'authentication_error', gemini: 'UNAUTHENTICATED' },
  402: { anthropic: 'billing_error', gemini: 'FAILED_PRECONDITION' },
  403: { anthropic: 'permission_error', gemini: 'PERMISSION_DENIED' },
  404: { anthropic: 'not_found_error', gemini: 'NOT_FOUND' },
  413: { anthropic: 'request_too_large', gemini: 'INVALID_ARGUMENT' },
  429: { anthropic: 'rate_limit_error', gemini: 'RESOURCE_EXHAUSTED' },
};
const SERVER_ERROR_NAMES = { anthropic: 'api_error', gemini: 'UNAVAILABLE' };

function statusOf(error: WakelineError): number {
  if (error.reason === 'provider_unreachable') return 502;
  if (error.reason === 'no_websocket') return UPGRADE_REQUIRED;
  return CAP_REFUSAL_REASONS.includes(error.reason ?? '') ? PAYMENT_REQUIRED : error.status;
}

export function sendRefusal(response: ServerResponse, provider: ProxyProvider, error: WakelineError): void {
  const status = statusOf(error);
  const retryHeader = error.transient ? { 'retry-after': '1' } : { 'x-should-retry': 'false' };
  const body = bodyOf(provider, status, error.reason ?? error.code, `Wakeline: ${error.message}`);
  response.writeHead(status, { 'content-type': 'application/json', ...retryHeader }).end(JSON.stringify(body));
}

function bodyOf(provider: ProxyProvider, status: number, code: string, message: string): object {
  const names = ERROR_NAMES[status] ?? SERVER_ERROR_NAMES;
  if (provider === 'anthropic') return { type: 'error', error: { type: names.anthropic, message } };
  if (provider === 'gemini') return { error: { code: status, message, status: names.gemini } };
  return { error: { message, type: status >= 500 ? 'server_error' : 'invalid_request_error', param: null, code } };
}
