import { hash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { defer } from '../scope.js';
import type { GraphQl } from './github-graphql.js';
import { Mismatch, type OpenApi, type Operation } from './github-openapi.js';
import { NAME, OPERATIONS, OWNER, type OperationRequest } from './github-operations.js';
import { Refusal, type Repository } from './github-repository.js';

/** A request that the server has received. */
export interface LoggedRequest {
  method: string;
  /** The path, with its query. */
  path: string;
  /** 0 until the request is answered, which may be never. */
  status: number;
  /** When the request arrived. */
  atMs: number;
}

/** A failure that a test injects into the requests that match. */
export interface Fault {
  method?: string;
  /** Matched against the path without its query. */
  path?: RegExp;
  /** Whether the failure comes before or after the request takes effect. `before` unless given. */
  when?: 'before' | 'after';
  /** How many requests fail. 1 unless given. */
  times?: number;
  /** With no status, the connection is dropped. */
  status?: number;
  headers?: Record<string, string>;
  message?: string;
}

interface Answer {
  status: number;
  headers?: Record<string, string> | undefined;
  body?: unknown;
}

const mismatches: string[] = [];

/** Throws if a request or a reply has violated GitHub's description since the last call. */
export function assertConforms(): void {
  const found = mismatches.splice(0);
  if (found.length > 0) throw new Error(`Against GitHub's description of its API:\n${found.join('\n')}`);
}

// The code under test may swallow an error, so under Jest every test ends with this check. Scripts call it themselves.
(globalThis as { afterEach?: (hook: () => void) => void }).afterEach?.(assertConforms);

/**
 * A mock of GitHub's API for one repository, on loopback. It checks each request and reply against GitHub's
 * description.
 */
export class GitHubServer {
  readonly requests: LoggedRequest[] = [];
  readonly faults: Fault[] = [];
  readonly tokens = { write: `ghp_${randomUUID()}`, read: `ghp_${randomUUID()}` };

  constructor(
    private readonly openApi: OpenApi,
    private readonly graphQl: GraphQl,
    private readonly repository: Repository,
    private readonly prefix: string,
  ) {}

  /** Starts the server, and returns the root URL of its API. */
  async listen(): Promise<string> {
    const server = createServer((request, response) => {
      const logged = { method: request.method ?? '', path: request.url ?? '', status: 0, atMs: Date.now() };
      this.requests.push(logged);
      const respond = (body: string): void => {
        const answer = this.answerOrReport(request, body);
        if (!answer) {
          response.destroy();
          return;
        }
        logged.status = answer.status;
        const headers = { 'content-type': 'application/json', 'x-ratelimit-remaining': '4999', ...answer.headers };
        response.writeHead(answer.status, headers).end(JSON.stringify(answer.body));
      };
      text(request).then(respond, () => response.destroy());
    });
    // git blocks this process, so a client in it could miss that an idle connection has been closed.
    server.keepAliveTimeout = 0;
    await once(server.listen(0, '127.0.0.1'), 'listening');
    defer(() => server.close().closeAllConnections());
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}${this.prefix}`;
  }

  private answerOrReport(request: IncomingMessage, body: string): Answer | undefined {
    try {
      return this.answer(request, body ? JSON.parse(body) : undefined);
    } catch (error) {
      const message = `${request.method} ${request.url}: ${(error as Error).message}`;
      mismatches.push(message);
      return { status: 400, body: { message } };
    }
  }

  /** Returns undefined if the connection is to be dropped. */
  private answer(request: IncomingMessage, body: unknown): Answer | undefined {
    const { method = '', headers } = request;
    const url = new URL(request.url ?? '', `http://${headers.host}`);
    if (method === 'POST' && url.pathname === `${this.prefix.replace('/v3', '')}/graphql`) {
      return this.answerGraphQl(request, this.takeFault(method, url.pathname), body);
    }
    if (!url.pathname.startsWith(`${this.prefix}/`)) throw new Mismatch(`the API is under ${this.prefix}`);
    const operation = this.openApi.checkRequest(method, url.pathname.slice(this.prefix.length), url.searchParams, body);

    const fault = this.takeFault(method, url.pathname);
    if (fault?.when === 'after') this.perform(request, operation, url, body);
    if (fault && !fault.status) return undefined;
    const answer = fault?.status
      ? { status: fault.status, headers: fault.headers, body: { message: fault.message ?? 'An injected failure' } }
      : this.perform(request, operation, url, body);

    const completeBody = this.openApi.completeReply(operation, answer.status, answer.body);
    if (method !== 'GET' || answer.status !== 200) return { ...answer, body: completeBody };
    const etag = `W/"${hash('sha1', JSON.stringify(completeBody))}"`;
    if (headers['if-none-match'] === etag) return { status: 304, headers: { etag } };
    return { status: 200, headers: { ...answer.headers, etag }, body: completeBody };
  }

  private answerGraphQl(request: IncomingMessage, fault: Fault | undefined, body: unknown): Answer | undefined {
    const token = tokenOf(request);
    if (!Object.values(this.tokens).includes(token)) return { status: 401, body: { message: 'Bad credentials' } };
    const perform = (): Answer => {
      this.repository.followPushes();
      return { status: 200, body: this.graphQl.answer(this.repository, token === this.tokens.write, body) };
    };
    if (!fault) return perform();
    if (fault.when === 'after') perform();
    return fault.status
      ? { status: fault.status, headers: fault.headers, body: { message: fault.message } }
      : undefined;
  }

  private takeFault(method: string, path: string): Fault | undefined {
    const fault = this.faults.find(
      (each) => each.times !== 0 && (each.method ?? method) === method && (each.path?.test(path) ?? true),
    );
    if (fault) fault.times = (fault.times ?? 1) - 1;
    return fault;
  }

  private perform(request: IncomingMessage, operation: Operation, url: URL, body: unknown): Answer {
    const { operationId, values, responses } = operation;
    const handle = OPERATIONS[operationId];
    if (!handle) throw new Error(`this server lacks ${operationId}`);
    const headers: Record<string, string> = {};
    const page = <T>(items: T[]): T[] => {
      const size = Math.min(Number(url.searchParams.get('per_page') ?? 30), 100);
      const number = Number(url.searchParams.get('page') ?? 1);
      const next = new URL(url);
      next.searchParams.set('page', String(number + 1));
      if (items.length > number * size) headers.link = `<${next.href}>; rel="next"`;
      return items.slice((number - 1) * size, number * size);
    };

    try {
      this.authorize(request);
      if (values.owner !== OWNER || values.repo !== NAME) throw new Refusal(404, 'Not Found');
      const { repository } = this;
      repository.followPushes();
      const data = handle({
        repository,
        values,
        query: url.searchParams,
        body: (body ?? {}) as OperationRequest['body'],
        page,
      });
      return { status: responses[200] ? 200 : 201, headers, body: data };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return { status: error.status, body: { message: error.message } };
    }
  }

  private authorize(request: IncomingMessage): void {
    const token = tokenOf(request);
    if (token === this.tokens.write) return;
    if (token !== this.tokens.read) throw new Refusal(401, 'Bad credentials');
    if (request.method !== 'GET') throw new Refusal(403, 'Resource not accessible by personal access token');
  }
}

function tokenOf({ headers }: IncomingMessage): string {
  return headers.authorization?.replace(/^(token|bearer) /i, '') ?? '';
}
