import { pause, withDeadline } from '@wakeline/sdk';
import { Mutex } from 'async-mutex';
import { LRUCache } from 'lru-cache';
import pRetry, { type Options as RetryOptions } from 'p-retry';
import { ForgeError, type ForgeAccess } from './forge.js';

/** The one path that is not relative to the repository. */
export const GRAPHQL = '/graphql';

const BACKOFF = { retries: 2, minTimeout: 250 };
const TIMEOUT_MS = 60_000;
/** What GitHub asks for when it names no time. */
const DEFAULT_WAIT_MS = 60_000;
/** A longer wait is not sat out: calls fail as `unavailable` until it is nearly over. */
const MAX_WAIT_MS = 65_000;
/** Quotas are hourly, so a later time is a mistake, and must not stop a board for good. */
const MAX_PAUSE_MS = 3_600_000;
const MAX_PAGES = 1000;
const GRAPHQL_DENIALS = ['FORBIDDEN', 'INSUFFICIENT_SCOPES', 'NOT_FOUND'];
const CACHE = { max: 1000, maxSize: 32 * 2 ** 20 };

export interface Call {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** From the root of the API, encoded, with its query. */
  path: string;
  body?: object | undefined;
  headers: Record<string, string>;
  signal: AbortSignal;
}

export interface Reply {
  status: number;
  headers: Record<string, string | number | undefined>;
  data: unknown;
}

/** How one kind of forge is spoken to. */
export interface Dialect {
  name: string;
  /** It follows no redirect, and throws only if there is no reply. */
  send(call: Call): Promise<Reply>;
  page: { parameter: string; size: number };
  /** The permission that a request needs, in the forge's own words. */
  needs(method: Call['method'], path: string): string;
}

/** A failure that the forge itself answered with. */
class Rejection extends ForgeError {
  constructor(
    trouble: ForgeError['trouble'],
    message: string,
    readonly status: number,
  ) {
    super(trouble, message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is Rejection {
  return error instanceof Rejection && statuses.includes(error.status);
}

export function isTrouble(error: unknown, trouble: ForgeError['trouble']): error is ForgeError {
  return error instanceof ForgeError && error.trouble === trouble;
}

/**
 * One repository's REST API, on any forge. Paths are relative to the repository, and no address is ever taken from a reply.
 *
 * Octokit's plugins can't do this work. Its paging sends the token to any address that a `Link` header names, and misses
 * a page that comes after a full, cached page. Its throttling goes on sending other requests while a quota is spent.
 * No signal can end the waits of its throttling or of its retries.
 */
export class Api {
  private readonly root: string;
  private readonly cache = new LRUCache<string, Reply>(CACHE);
  private readonly writes = new Mutex();
  private pausedUntil = 0;

  constructor(
    private readonly access: ForgeAccess,
    private readonly dialect: Dialect,
  ) {
    this.root = `/repos/${access.repository.split('/').map(encodeURIComponent).join('/')}`;
  }

  async get<T>(path: string): Promise<T> {
    return (await this.request('GET', path)).data as T;
  }

  /** The items of every page, or of the first pages that hold `most`. */
  async list<T, Page = T[]>(
    path: string,
    query: Record<string, string> = {},
    { itemsOf = (page) => page as T[], most = Infinity }: { itemsOf?: (page: Page) => T[] | null; most?: number } = {},
  ): Promise<T[]> {
    const { parameter, size } = this.dialect.page;
    const all: T[] = [];
    for (let page = 1; page <= MAX_PAGES; page++) {
      const search = new URLSearchParams({ ...query, [parameter]: String(size), page: String(page) });
      const { data, headers } = await this.request('GET', `${path}?${search.toString()}`);
      const items = itemsOf(data as Page) ?? [];
      all.push(...items);
      // A full page can be unchanged, and so keep its cached headers, though another has come to follow it.
      const more =
        items.length >= size ||
        String(headers.link).includes('rel="next"') ||
        all.length < Number(headers['x-total-count']);
      if (!more || items.length === 0 || all.length >= most) return all;
    }
    throw new ForgeError('refused', `${this.dialect.name} has more than ${MAX_PAGES} pages of ${this.root}${path}.`);
  }

  /** For a write that does no harm if it is made twice. */
  write<T>(method: Call['method'], path: string, body?: object): Promise<T> {
    return this.writes.runExclusive(async () => (await this.request(method, path, body)).data as T);
  }

  /** It is sent once, since one that seems to have failed may have taken effect. */
  create<T>(path: string, body: object): Promise<T> {
    return this.writes.runExclusive(async () => (await this.attempt('POST', path, body)).data as T);
  }

  /** For a query, or a mutation that does no harm if it is made twice. GraphQL reports its errors with the status 200. */
  async graphql<T>(query: string, variables: object): Promise<T> {
    const reply = await this.write<{ data: T; errors?: { type?: string }[] }>('POST', GRAPHQL, { query, variables });
    const [error] = reply.errors ?? [];
    if (!error) return reply.data;
    const said = `${this.dialect.name} answered: ${this.quote(reasonOf(reply))}.`;
    if (error.type === 'RATE_LIMITED') throw new ForgeError('unavailable', said);
    if (!GRAPHQL_DENIALS.includes(error.type ?? '')) throw new ForgeError('refused', said);
    const grant = `${this.dialect.needs('POST', GRAPHQL)} on ${this.access.repository}`;
    throw new ForgeError('permission', `${said} Grant the token ${grant}.`);
  }

  /** Repeats an action a few times, while the forge is unavailable. */
  retryWhileUnavailable<T>(action: () => Promise<T>): Promise<T> {
    return this.retry(action, {
      ...BACKOFF,
      shouldRetry: ({ error }) => isTrouble(error, 'unavailable') && this.pausedUntil - Date.now() <= MAX_WAIT_MS,
    });
  }

  /** Repeats an action as the options say, until the forge's signal aborts. */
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

  private request(method: Call['method'], path: string, body?: object): Promise<Reply> {
    return this.retryWhileUnavailable(() => this.attempt(method, path, body));
  }

  private async attempt(method: Call['method'], path: string, body?: object): Promise<Reply> {
    await this.waitForRateLimit();
    const cached = method === 'GET' ? this.cache.get(path) : undefined;
    const headers: Call['headers'] = cached ? { 'if-none-match': String(cached.headers.etag) } : {};
    const reply = await this.send({ method, path: this.fromRoot(path), body, headers });
    if (cached && reply.status === 304) return cached;
    if (reply.status >= 300) throw this.rejection(method, path, reply);
    if (method !== 'GET') return reply;
    if (typeof reply.data !== 'object') {
      throw new ForgeError('unavailable', `${this.dialect.name} sent no JSON. Check that the URL is that of its API.`);
    }
    if (reply.headers.etag) this.cache.set(path, reply, { size: JSON.stringify(reply).length });
    return reply;
  }

  private fromRoot(path: string): string {
    return path === GRAPHQL ? path : this.root + path;
  }

  private async send(call: Omit<Call, 'signal'>): Promise<Reply> {
    const { signal } = this.access;
    signal?.throwIfAborted();
    try {
      return await withDeadline(TIMEOUT_MS, [signal], (ending) => this.dialect.send({ ...call, signal: ending }));
    } catch (error) {
      signal?.throwIfAborted();
      const { message, cause } = error as { message: string; cause?: { message?: string } };
      const why = this.quote(cause?.message || message);
      throw new ForgeError('unavailable', `${this.dialect.name} did not answer ${call.method} ${call.path}: ${why}`);
    }
  }

  private async waitForRateLimit(): Promise<void> {
    while (Date.now() < this.pausedUntil) {
      const leftMs = this.pausedUntil - Date.now();
      if (leftMs > MAX_WAIT_MS) {
        const until = new Date(this.pausedUntil).toISOString();
        throw new ForgeError('unavailable', `${this.dialect.name}'s rate limit lasts until ${until}.`);
      }
      await pause(leftMs, this.access.signal);
      this.access.signal?.throwIfAborted();
    }
  }

  private rejection(method: Call['method'], path: string, reply: Reply): Rejection {
    const { status } = reply;
    const said = this.quote(reasonOf(reply.data));
    const request = `${method} ${this.fromRoot(path).split('?')[0]}`;
    const as = (trouble: ForgeError['trouble'], advice = ''): Rejection => {
      const message = `${this.dialect.name} answered ${request} with ${status}${said && ` (${said})`}. ${advice}`;
      return new Rejection(trouble, message.trim(), status);
    };

    const pauseMs = pauseOf(reply, said);
    if (pauseMs !== undefined) {
      this.pausedUntil = Math.max(this.pausedUntil, Date.now() + Math.min(pauseMs, MAX_PAUSE_MS));
      return as('unavailable', `It asks for a wait of ${Math.ceil(pauseMs / 1000)} s.`);
    }
    const grant = `${this.dialect.needs(method, path)} on ${this.access.repository}`;
    if (status >= 500 || status === 408) return as('unavailable');
    if (status < 400) return as('permission', 'Redirects are not followed: set the present URL and repository name.');
    if (status === 401) return as('permission', `The token is wrong or has expired. Make one with ${grant}.`);
    // Both forges answer 404 for what a token may not see.
    if (status === 404) return as('permission', `Check the repository's name, and grant the token ${grant}.`);
    // Gitea answers 405 to someone who may not merge.
    if (status === 403 || /user not allowed/i.test(said)) return as('permission', `Grant the token ${grant}.`);
    return as('refused');
  }

  /** A forge may repeat a token that it does not know, and fetch repeats one that is no valid header. */
  private quote(text: string): string {
    const token = this.access.token.trim();
    return (token ? text.replaceAll(token, '[token]') : text).slice(0, 500);
  }
}

function reasonOf(data: unknown): string {
  const { message, errors } = (data ?? {}) as { message?: unknown; errors?: unknown };
  const details = Array.isArray(errors) ? errors.map((error: { message?: string } | null) => error?.message) : [];
  return [message, ...details].filter((part) => part && typeof part === 'string').join(': ');
}

/** How long the forge wants to be left alone, if this is a rate limit. */
function pauseOf({ status, headers }: Reply, said: string): number | undefined {
  if (![403, 429, 503].includes(status)) return undefined;
  // The forge's times are by its own clock.
  const now = Date.parse(String(headers.date)) || Date.now();
  const bounded = (ms: number): number => (Number.isNaN(ms) ? DEFAULT_WAIT_MS : Math.max(ms, 0));
  const after = headers['retry-after']?.toString();
  if (after) return bounded(/^\d+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - now);
  if (String(headers['x-ratelimit-remaining']) === '0') {
    return bounded(Number(headers['x-ratelimit-reset']) * 1000 - now);
  }
  return status === 429 || /rate limit/i.test(said) ? DEFAULT_WAIT_MS : undefined;
}
