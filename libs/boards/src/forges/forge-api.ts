import { sleep, withDeadline } from '@wakeline/sdk';
import { Mutex } from 'async-mutex';
import { LRUCache } from 'lru-cache';
import pRetry, { type Options as RetryOptions } from 'p-retry';
import { ForgeError, isForgeError, type ForgeAccess, type ForgeErrorKind } from './forge.js';

/** The one path that is not relative to the repository. */
export const GRAPHQL_PATH = '/graphql';

const RETRY_BACKOFF = { retries: 2, minTimeout: 250 };
const REQUEST_TIMEOUT_MS = 60_000;
/** The wait that GitHub asks for when its answer names no time. */
const DEFAULT_RATE_LIMIT_MS = 60_000;
/** No call waits longer for a rate limit to end. Calls fail as `unavailable` until the limit is nearly over. */
const MAX_WAIT_MS = 65_000;
/** Quotas are hourly, so a longer rate limit is a mistake, which must not stop a board for good. */
const MAX_RATE_LIMIT_MS = 3_600_000;
const MAX_PAGES = 1000;
const MAX_QUOTED_CHARS = 500;
const GRAPHQL_PERMISSION_ERRORS = ['FORBIDDEN', 'INSUFFICIENT_SCOPES', 'NOT_FOUND'];
const CACHE_LIMITS = { max: 1000, maxSize: 32 * 2 ** 20 };

type HttpMethod = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

interface ApiRequest {
  method: HttpMethod;
  /** From the root of the API, encoded, with its query string. */
  path: string;
  body?: object | undefined;
  headers: Record<string, string>;
  signal: AbortSignal;
}

export interface ApiResponse {
  status: number;
  headers: Record<string, string | number | undefined>;
  data: unknown;
}

/** What differs between the APIs of GitHub and Gitea. */
export interface Dialect {
  name: string;
  /** Sends one request. It follows no redirect, and throws only if there is no response. */
  send(request: ApiRequest): Promise<ApiResponse>;
  /** The query parameter that sets the size of a page, and the size to ask for. */
  page: { parameter: string; size: number };
  /** The permission that a request needs, in the forge's own words. */
  permissionFor(method: HttpMethod, path: string): string;
}

interface ListOptions<T, Page> {
  /** For an endpoint whose page is an object, and not the array of items itself. */
  itemsOf?: (page: Page) => T[] | null;
  /** No more pages are read once this many items are found. */
  stopAfter?: number;
}

/**
 * A client for one repository's API on any forge, with paging, retries, rate limits and a cache by ETag. Paths are
 * relative to the repository, and no address is ever taken from a response.
 *
 * Octokit's plugins can't do this work. Its paging sends the token to any address that a `Link` header names, and
 * misses a page that comes after a full, cached page. Its throttling keeps sending other requests while a quota is
 * spent. No signal can end the waits of its throttling or of its retries.
 */
export class ForgeApi {
  private readonly repositoryPath: string;
  private readonly cache = new LRUCache<string, ApiResponse>(CACHE_LIMITS);
  /** Writes are sent one at a time. */
  private readonly writeMutex = new Mutex();
  private rateLimitedUntilMs = 0;

  constructor(
    private readonly access: ForgeAccess,
    private readonly dialect: Dialect,
  ) {
    this.repositoryPath = `/repos/${access.repository.split('/').map(encodeURIComponent).join('/')}`;
  }

  async get<T>(path: string): Promise<T> {
    return (await this.requestWithRetries('GET', path)).data as T;
  }

  /** Reads a list, page by page. */
  async list<T, Page = T[]>(
    path: string,
    query: Record<string, string> = {},
    { itemsOf = (page) => page as T[], stopAfter = Infinity }: ListOptions<T, Page> = {},
  ): Promise<T[]> {
    const { parameter, size } = this.dialect.page;
    const allItems: T[] = [];
    for (let page = 1; page <= MAX_PAGES; page++) {
      const search = new URLSearchParams({ ...query, [parameter]: String(size), page: String(page) });
      const { data, headers } = await this.requestWithRetries('GET', `${path}?${search.toString()}`);
      const items = itemsOf(data as Page) ?? [];
      allItems.push(...items);

      // A full page can be unchanged, and so keep its cached headers, though a new page now follows it.
      const mayHaveMore =
        items.length >= size ||
        String(headers.link).includes('rel="next"') ||
        allItems.length < Number(headers['x-total-count']);
      if (!mayHaveMore || items.length === 0 || allItems.length >= stopAfter) return allItems;
    }
    const message = `${this.dialect.name} has more than ${MAX_PAGES} pages of ${this.repositoryPath}${path}.`;
    throw new ForgeError('refused', message);
  }

  /** Sends a write, with retries. It is for a write that does no harm if it is made twice. */
  write<T>(method: HttpMethod, path: string, body?: object): Promise<T> {
    return this.writeMutex.runExclusive(async () => (await this.requestWithRetries(method, path, body)).data as T);
  }

  /** Sends a POST only once, since a request that seems to have failed may have taken effect. */
  create<T>(path: string, body: object): Promise<T> {
    return this.writeMutex.runExclusive(async () => (await this.requestOnce('POST', path, body)).data as T);
  }

  /** Sends a GraphQL query, or a mutation that does no harm if it is made twice. */
  async graphql<T>(query: string, variables: object): Promise<T> {
    // GraphQL reports its errors with the status 200.
    const body = await this.write<{ data: T; errors?: { type?: string }[] }>('POST', GRAPHQL_PATH, {
      query,
      variables,
    });
    const [error] = body.errors ?? [];
    if (!error) return body.data;

    const message = `${this.dialect.name} answered: ${this.sanitize(errorTextOf(body))}.`;
    if (error.type === 'RATE_LIMITED') throw new ForgeError('unavailable', message);
    if (!GRAPHQL_PERMISSION_ERRORS.includes(error.type ?? '')) throw new ForgeError('refused', message);
    throw new ForgeError('permission', `${message} Grant the token ${this.describePermission('POST', GRAPHQL_PATH)}.`);
  }

  /** Retries an action a few times while the forge is unavailable, unless a long rate limit is the cause. */
  retryWhileUnavailable<T>(action: () => Promise<T>): Promise<T> {
    return this.retry(action, {
      ...RETRY_BACKOFF,
      shouldRetry: ({ error }) =>
        isForgeError(error, 'unavailable') && this.rateLimitedUntilMs - Date.now() <= MAX_WAIT_MS,
    });
  }

  /** Retries an action as the options say, until the forge's signal aborts. */
  async retry<T>(action: () => Promise<T>, options: RetryOptions): Promise<T> {
    const { signal } = this.access;
    try {
      return await pRetry(action, { ...options, signal });
    } catch (error) {
      // p-retry replaces a signal's reason that is not an Error.
      signal?.throwIfAborted();
      throw error;
    }
  }

  private requestWithRetries(method: HttpMethod, path: string, body?: object): Promise<ApiResponse> {
    return this.retryWhileUnavailable(() => this.requestOnce(method, path, body));
  }

  private async requestOnce(method: HttpMethod, path: string, body?: object): Promise<ApiResponse> {
    await this.waitForRateLimit();
    const cached = method === 'GET' ? this.cache.get(path) : undefined;
    const headers: ApiRequest['headers'] = cached ? { 'if-none-match': String(cached.headers.etag) } : {};
    const response = await this.send({ method, path: this.fullPathOf(path), body, headers });
    if (cached && response.status === 304) return cached;
    if (response.status >= 300) this.throwHttpError(method, path, response);
    if (method !== 'GET') return response;

    if (typeof response.data !== 'object') {
      throw new ForgeError('unavailable', `${this.dialect.name} sent no JSON. Check that the URL is that of its API.`);
    }
    if (response.headers.etag) this.cache.set(path, response, { size: JSON.stringify(response).length });
    return response;
  }

  private async send(request: Omit<ApiRequest, 'signal'>): Promise<ApiResponse> {
    const { signal } = this.access;
    signal?.throwIfAborted();
    try {
      return await withDeadline(REQUEST_TIMEOUT_MS, [signal], (requestSignal) =>
        this.dialect.send({ ...request, signal: requestSignal }),
      );
    } catch (error) {
      signal?.throwIfAborted();
      const { message, cause } = error as { message: string; cause?: { message?: string } };
      const reason = this.sanitize(cause?.message || message);
      const { method, path } = request;
      throw new ForgeError('unavailable', `${this.dialect.name} did not answer ${method} ${path}: ${reason}`);
    }
  }

  private async waitForRateLimit(): Promise<void> {
    while (Date.now() < this.rateLimitedUntilMs) {
      const remainingMs = this.rateLimitedUntilMs - Date.now();
      if (remainingMs > MAX_WAIT_MS) {
        const until = new Date(this.rateLimitedUntilMs).toISOString();
        throw new ForgeError('unavailable', `${this.dialect.name}'s rate limit lasts until ${until}.`);
      }
      await sleep(remainingMs, this.access.signal);
      this.access.signal?.throwIfAborted();
    }
  }

  /**
   * Throws an error that says what to do about a failed response. A rate limit is also recorded, for later requests.
   */
  private throwHttpError(method: HttpMethod, path: string, response: ApiResponse): never {
    const { status } = response;
    const errorText = this.sanitize(errorTextOf(response.data));
    const request = `${method} ${this.fullPathOf(path).split('?')[0]}`;
    const headline = `${this.dialect.name} answered ${request} with ${status}${errorText && ` (${errorText})`}.`;
    const errorOf = (errorKind: ForgeErrorKind, advice = ''): ForgeHttpError =>
      new ForgeHttpError(errorKind, `${headline} ${advice}`.trim(), status);

    const rateLimitMs = rateLimitMsOf(response, errorText);
    if (rateLimitMs !== undefined) {
      const untilMs = Date.now() + Math.min(rateLimitMs, MAX_RATE_LIMIT_MS);
      this.rateLimitedUntilMs = Math.max(this.rateLimitedUntilMs, untilMs);
      throw errorOf('unavailable', `It asks for a wait of ${Math.ceil(rateLimitMs / 1000)} s.`);
    }

    const grant = this.describePermission(method, path);
    if (status >= 500 || status === 408) throw errorOf('unavailable');
    if (status < 400) {
      throw errorOf('permission', 'Redirects are not followed: set the present URL and repository name.');
    }
    if (status === 401) throw errorOf('permission', `The token is wrong or has expired. Make one with ${grant}.`);
    // Both GitHub and Gitea answer 404 for what a token may not see.
    if (status === 404) throw errorOf('permission', `Check the repository's name, and grant the token ${grant}.`);
    // Gitea answers 405, with these words, to someone who may not merge.
    if (status === 403 || /user not allowed/i.test(errorText)) throw errorOf('permission', `Grant the token ${grant}.`);
    throw errorOf('refused');
  }

  private describePermission(method: HttpMethod, path: string): string {
    return `${this.dialect.permissionFor(method, path)} on ${this.access.repository}`;
  }

  private fullPathOf(path: string): string {
    return path === GRAPHQL_PATH ? path : this.repositoryPath + path;
  }

  /**
   * Makes another party's text safe for an error message. A forge may echo a token that it does not know, and fetch
   * echoes a token that is not a valid header value.
   */
  private sanitize(text: string): string {
    const token = this.access.token.trim();
    const redacted = token ? text.replaceAll(token, '[token]') : text;
    return redacted.slice(0, MAX_QUOTED_CHARS);
  }
}

/** The forge answered, with a status that is not a success. */
class ForgeHttpError extends ForgeError {
  constructor(
    errorKind: ForgeErrorKind,
    message: string,
    readonly status: number,
  ) {
    super(errorKind, message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ForgeHttpError {
  return error instanceof ForgeHttpError && statuses.includes(error.status);
}

/** The messages in the body of a failed response, as one line. */
function errorTextOf(body: unknown): string {
  const { message, errors } = (body ?? {}) as { message?: unknown; errors?: unknown };
  const details = Array.isArray(errors) ? errors.map((error: { message?: string } | null) => error?.message) : [];
  return [message, ...details].filter((part) => part && typeof part === 'string').join(': ');
}

/** How long the forge wants no requests. It is undefined if the response is not about a rate limit. */
function rateLimitMsOf({ status, headers }: ApiResponse, errorText: string): number | undefined {
  if (![403, 429, 503].includes(status)) return undefined;

  // The forge gives its times by its own clock, which may differ from this machine's.
  const forgeNowMs = Date.parse(String(headers.date)) || Date.now();
  const validWaitMs = (ms: number): number => (Number.isNaN(ms) ? DEFAULT_RATE_LIMIT_MS : Math.max(ms, 0));

  const retryAfter = headers['retry-after']?.toString();
  if (retryAfter) {
    const isSeconds = /^\d+$/.test(retryAfter);
    return validWaitMs(isSeconds ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - forgeNowMs);
  }
  if (String(headers['x-ratelimit-remaining']) === '0') {
    return validWaitMs(Number(headers['x-ratelimit-reset']) * 1000 - forgeNowMs);
  }
  return status === 429 || /rate limit/i.test(errorText) ? DEFAULT_RATE_LIMIT_MS : undefined;
}
