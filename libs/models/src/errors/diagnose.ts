import { causeChainOf, textOfError, type LibraryError } from './library-error.js';
import { SilenceTimeoutError, UnfinishedStreamError } from './stream-errors.js';

/** Why a request to a provider failed. `refused` is any refusal that has no more specific name. */
export type ProviderProblem =
  | 'key-refused'
  | 'no-aws-credentials'
  | 'prompt-too-long'
  | 'busy'
  | 'unreachable'
  | 'unfinished-stream'
  | 'silent'
  | 'redirect'
  | 'refused';

export interface Diagnosis {
  problem: ProviderProblem;
  /** The HTTP status, if the provider answered with a redirect or an error. */
  status: number | undefined;
  /** The provider's own words. They are not redacted, and may hold a key. */
  providerMessage: string;
  /** How long the provider asked to be left alone. */
  retryAfterMs: number | undefined;
}

const MAX_SEARCHED_CHARS = 4000;

// Statuses don't tell all problems apart, and an error within a stream has none, so these patterns match the wording.
const BAD_KEY = /API[_ ]key[_ ](is )?(not valid|invalid|expired)|authentication_error/i;
const PROMPT_TOO_LONG =
  /context[_ ](length|window|size|limit)|(prompt|input) (is )?too long|input token count.*exceeds|too many input tokens|maximum model length/i;
const BUSY = /throttl|too many|overload|rate.?limit|unavailable|internal|server_error|api_error|try .*again/i;
const UNFINISHED_STREAM = /without a finish reason|Incomplete .* frame/;
const CONNECTION_FAILED = /^(Cannot connect|fetch failed|terminated)/;
/** Bedrock's library wraps the AWS SDK's reason in advice that is meant for programmers. The group is the reason. */
const NO_AWS_CREDENTIALS = /^AWS credential provider failed: (.*)\. Please ensure/s;

// These patterns match the `code` of Node's errors, and of undici's, which implements `fetch`.
const NETWORK_ERROR_CODE = /^(E(CONN|HOST|NET|AI_|PIPE|TIMEDOUT|NOTFOUND)|UND_ERR_)/;
const RESPONSE_TIMEOUT_CODE = /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/;

/** Gemini sends no Retry-After. The seconds to wait are in a `google.rpc.RetryInfo` among the error's details. */
const GEMINI_RETRY_SECONDS = /"retryDelay":\s*"([\d.]+)s"/;

/** Classifies whatever a request to a model provider threw, so that a caller can decide whether to retry. */
export function diagnose(error: unknown): Diagnosis {
  const chain = causeChainOf(error);
  const [outermost = {}] = chain;
  const status = httpStatusOf(outermost);

  // With no answer from the provider, the innermost error says the most, such as ECONNREFUSED under "fetch failed".
  const mostSpecific = status ? outermost : (chain.findLast(textOfError) ?? outermost);
  const text = textOfError(mostSpecific);
  const providerMessage = NO_AWS_CREDENTIALS.exec(text)?.[1] ?? text;

  return { problem: problemOf(chain, status), status, providerMessage, retryAfterMs: retryAfterMsOf(outermost) };
}

function httpStatusOf({ statusCode, code }: LibraryError): number | undefined {
  const status = statusCode ?? code;
  return typeof status === 'number' && status >= 300 && status < 600 ? status : undefined;
}

/** The order of the tests matters. For example, a 429 whose wording mentions the context is still `busy`. */
function problemOf(chain: LibraryError[], status: number | undefined): ProviderProblem {
  const [outermost = {}] = chain;
  const hasCode = (pattern: RegExp): boolean => chain.some(({ code }) => pattern.test(String(code)));
  const fields = [textOfError(outermost), outermost.type, outermost.code, outermost.responseBody];
  const wording = fields.join(' ').slice(0, MAX_SEARCHED_CHARS);

  if (outermost instanceof SilenceTimeoutError || hasCode(RESPONSE_TIMEOUT_CODE)) return 'silent';
  if (outermost instanceof UnfinishedStreamError || UNFINISHED_STREAM.test(wording)) return 'unfinished-stream';
  if (!status && NO_AWS_CREDENTIALS.test(wording)) return 'no-aws-credentials';

  if (status && status < 400) return 'redirect';
  if (status === 401 || status === 403) return 'key-refused';
  if (status === 429 || status === 408) return 'busy';
  if (BAD_KEY.test(wording)) return 'key-refused';
  if (status === 413 || PROMPT_TOO_LONG.test(wording)) return 'prompt-too-long';
  if (status) return status >= 500 ? 'busy' : 'refused';

  if (hasCode(NETWORK_ERROR_CODE) || CONNECTION_FAILED.test(wording)) return 'unreachable';
  return BUSY.test(wording) ? 'busy' : 'refused';
}

function retryAfterMsOf({ responseHeaders, responseBody = '' }: LibraryError): number | undefined {
  const retryAfter = responseHeaders?.['retry-after'] ?? GEMINI_RETRY_SECONDS.exec(responseBody)?.[1];
  if (!retryAfter) return undefined;

  // Retry-After is either a number of seconds or a date.
  const isSeconds = /^[\d.]+$/.test(retryAfter);
  const waitMs = isSeconds ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return Number.isNaN(waitMs) ? undefined : Math.max(0, waitMs);
}
