export type Trouble =
  'key' | 'no-credentials' | 'too-long' | 'busy' | 'unreachable' | 'cut' | 'silent' | 'redirect' | 'refused';

export interface Diagnosis {
  trouble: Trouble;
  status: number | undefined;
  /** The provider's own words, which may hold a key. */
  said: string;
  retryAfterMs: number | undefined;
}

/** The fields of the libraries' errors, and of the bare objects that they pass on from a stream. */
interface Thrown {
  name?: string;
  message?: unknown;
  stack?: unknown;
  cause?: unknown;
  code?: unknown;
  type?: unknown;
  statusCode?: number;
  data?: unknown;
  responseBody?: string;
  responseHeaders?: Record<string, string>;
}

/** A stream ended with no finish marker. */
export class Unfinished extends Error {}

/** The provider took the prompt, and the model's reply went wrong. Another try may go well. */
export class BadReply extends Error {}

/** Nothing came for too long. */
export class Silence extends Error {}

const BAD_KEY = /API[_ ]key[_ ](is )?(not valid|invalid|expired)|authentication_error/i;
const TOO_LONG =
  /context[_ ](length|window|size|limit)|(prompt|input) (is )?too long|input token count.*exceeds|too many input tokens|maximum model length/i;
const BUSY = /throttl|too many|overload|rate.?limit|unavailable|internal|server_error|api_error|try .*again/i;
/** Bedrock's library wraps the AWS SDK's reason in advice that is meant for programmers. */
const NO_AWS_CREDENTIALS = /^AWS credential provider failed: (.*)\. Please ensure/s;
const NETWORK_CODE = /^(E(CONN|HOST|NET|AI_|PIPE|TIMEDOUT|NOTFOUND)|UND_ERR_)/;

/** An error and its causes, outermost first. */
export function chainOf(error: unknown): Thrown[] {
  const chain: Thrown[] = [];
  for (let link = error; link !== undefined && link !== null && chain.length < 5; link = chain.at(-1)?.cause) {
    chain.push(typeof link === 'object' ? link : { message: link });
  }
  return chain;
}

export function wordsOf({ name = '', message, code, data, responseBody }: Thrown): string {
  // These quote the whole chunk, which is part of a reply.
  if (/^AI_(JSONParse|TypeValidation)Error$/.test(name)) return 'It sent something that is not in its format';
  // With no `data`, the library didn't understand the body, and its message is only the name of the status.
  if (data === undefined && responseBody?.trim() && !responseBody.trim().startsWith('<')) return responseBody;
  return [message, code].find((text): text is string => typeof text === 'string' && text !== '') ?? '';
}

export function diagnose(error: unknown): Diagnosis {
  const chain = chainOf(error);
  const [first = {}] = chain;
  const reported = first.statusCode ?? first.code;
  const status = typeof reported === 'number' && reported >= 300 && reported < 600 ? reported : undefined;
  const words = wordsOf(status ? first : (chain.findLast(wordsOf) ?? first));
  const said = NO_AWS_CREDENTIALS.exec(words)?.[1] ?? words;
  const retryAfterMs = waitOf(first.responseHeaders?.['retry-after'] ?? retryDelayIn(first.responseBody));
  return { trouble: troubleOf(chain, status), status, said, retryAfterMs };
}

function troubleOf(chain: Thrown[], status: number | undefined): Trouble {
  const [first = {}] = chain;
  const codes = chain.map(({ code }) => String(code));
  const clues = [wordsOf(first), first.type, first.code, first.responseBody].join(' ').slice(0, 4000);
  if (first instanceof Silence || codes.some((code) => /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(code))) return 'silent';
  if (first instanceof Unfinished || /without a finish reason|Incomplete .* frame/.test(clues)) return 'cut';
  if (!status && NO_AWS_CREDENTIALS.test(clues)) return 'no-credentials';
  if (status && status < 400) return 'redirect';
  if (status === 401 || status === 403) return 'key';
  if (status === 429 || status === 408) return 'busy';
  if (BAD_KEY.test(clues)) return 'key';
  if (status === 413 || TOO_LONG.test(clues)) return 'too-long';
  if (status) return status >= 500 ? 'busy' : 'refused';
  if (codes.some((code) => NETWORK_CODE.test(code)) || /^(Cannot connect|fetch failed|terminated)/.test(clues)) {
    return 'unreachable';
  }
  return BUSY.test(clues) ? 'busy' : 'refused';
}

/** Gemini sends no Retry-After. The seconds to wait are in a `google.rpc.RetryInfo` among the error's details. */
function retryDelayIn(body = ''): string | undefined {
  return /"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1];
}

function waitOf(header: string | undefined): number | undefined {
  if (!header) return undefined;
  const ms = /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}
