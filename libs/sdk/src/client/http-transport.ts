import {
  findKind,
  KEEP_ALIVE_HEADER,
  clampKeepAliveMs,
  messageOf,
  Problem,
  quote,
  WakelineError,
} from '@wakeline/domain';
import type { HistoryItem, Kind, QueryEntry } from '@wakeline/domain';
import { createParser } from 'eventsource-parser';
import type { HttpRequest, HttpResponse, SendHttpRequest } from './http-request.js';
import type { FollowFilter, FollowState, GetAuthorizationHeaders, Transport, TransportRequest } from './transport.js';

/** An event stream that has missed this many keep-alive comments has lost its connection. */
const MAX_MISSED_KEEP_ALIVES = 3;
const HTTP_SCHEME = /^https?:\/\//i;
const TRAILING_SLASHES = /\/+$/;
const EVENT_ID_LINE = /^id: (.+)\n/m;

/** Carries a client's calls to Wakeline's gateway over HTTP, and follows events as server-sent events. */
export class HttpTransport implements Transport {
  private readonly baseUrl: string;

  constructor(
    url: string,
    private readonly sendHttpRequest: SendHttpRequest,
  ) {
    const parsed = HTTP_SCHEME.test(url) && URL.canParse(url) ? new URL(url) : undefined;
    if (!parsed || parsed.username || parsed.password) {
      throw new WakelineError('validation', 'url must look like http://127.0.0.1:7420 or nats://127.0.0.1:4222');
    }
    this.baseUrl = parsed.origin + parsed.pathname.replace(TRAILING_SLASHES, '');
  }

  command(kind: Kind, id: string, verb: string, { body, headers, signal }: TransportRequest): Promise<unknown> {
    const request = { method: 'POST', body, headers: { ...headers, 'content-type': 'application/json' }, signal };
    return this.requestJson(`/v1/${kind.plural}/${id}/${verb}`, request);
  }

  query(
    { route, method }: QueryEntry,
    input: Record<string, unknown>,
    request: Omit<TransportRequest, 'body'>,
  ): Promise<unknown> {
    return this.requestJson(buildPath(route, input), { ...request, method });
  }

  async *follow(
    filter: FollowFilter,
    state: FollowState,
    getAuthorizationHeaders: GetAuthorizationHeaders,
    signal: AbortSignal,
  ): AsyncGenerator<HistoryItem> {
    const path = buildEventsPath(filter);
    const keepAliveMs = clampKeepAliveMs(state.keepAliveMs);
    const headers = {
      ...(await getAuthorizationHeaders()),
      accept: 'text/event-stream',
      [KEEP_ALIVE_HEADER]: String(keepAliveMs),
      ...(state.cursor && { 'last-event-id': state.cursor }),
    };

    // The signal may have aborted while the token was read, and a listener that is added now would never be called.
    if (signal.aborted) return;
    const connection = new AbortController();
    const disconnect = (): void => connection.abort();
    const maxSilenceMs = MAX_MISSED_KEEP_ALIVES * keepAliveMs;
    let silenceTimer = setTimeout(disconnect, maxSilenceMs);
    const restartSilenceTimer = (): void => {
      clearTimeout(silenceTimer);
      silenceTimer = setTimeout(disconnect, maxSilenceMs);
    };
    signal.addEventListener('abort', disconnect);

    try {
      const { chunks } = await this.request(path, { headers, signal: connection.signal });
      yield* parseEventStream(chunks, state, restartSilenceTimer);
    } catch (error) {
      throw this.toWakelineError(error);
    } finally {
      clearTimeout(silenceTimer);
      signal.removeEventListener('abort', disconnect);
      disconnect();
    }
  }

  close(): Promise<void> {
    return Promise.resolve();
  }

  private async requestJson(path: string, request: HttpRequest): Promise<unknown> {
    try {
      const response = await this.request(path, request);
      const body = await readBody(response);
      if (!response.contentType.includes('json')) throw this.unexpectedResponseError(response, body);
      return JSON.parse(body);
    } catch (error) {
      throw this.toWakelineError(error);
    }
  }

  /** Returns a successful response, and throws any other response as a `WakelineError`. */
  private async request(path: string, request: HttpRequest): Promise<HttpResponse> {
    const response = await this.sendHttpRequest(this.baseUrl + path, request);
    if (response.status < 300) return response;

    const body = await readBody(response);
    const isProblem = response.contentType.startsWith('application/problem+json');
    const problem = isProblem ? Problem.safeParse(JSON.parse(body)).data : undefined;
    throw problem ? WakelineError.from(problem) : this.unexpectedResponseError(response, body);
  }

  /** For a response that is not Wakeline's. It may come from a proxy during an outage, or from another server. */
  private unexpectedResponseError({ status }: HttpResponse, body: string): WakelineError {
    const isWorthRetrying = status >= 502 || status === 429;
    const detail = `${this.baseUrl} answered HTTP ${status}, and not as Wakeline does: ${quote(body)}`;
    return new WakelineError(isWorthRetrying ? 'unavailable' : 'internal', detail);
  }

  /** Any error that is not Wakeline's own is taken for a failure of the network, which the client retries. */
  private toWakelineError(error: unknown): WakelineError {
    if (error instanceof WakelineError) return error;
    const detail = `Can't reach Wakeline at ${this.baseUrl}: ${messageOf((error as Error).cause ?? error)}`;
    return new WakelineError('unavailable', detail, { cause: error, reason: 'unreachable' });
  }
}

/** Yields the events of a stream, and keeps `state.cursor` at the id from which a new stream would resume. */
async function* parseEventStream(
  chunks: AsyncIterable<string>,
  state: FollowState,
  onChunk: () => void,
): AsyncGenerator<HistoryItem> {
  const messages: { id?: string | undefined; data: string }[] = [];
  const parser = createParser({ onEvent: (message) => messages.push(message) });
  let openingText = '';

  for await (const chunk of chunks) {
    onChunk();
    // The stream opens with an id and no data, which the parser doesn't report. Without that id, a reconnection before
    // the first event would skip the events in between.
    if (!state.cursor) {
      openingText += chunk;
      state.cursor = EVENT_ID_LINE.exec(openingText)?.[1];
    }

    parser.feed(chunk);
    for (const { id, data } of messages.splice(0)) {
      state.cursor = id;
      yield JSON.parse(data) as HistoryItem;
    }
  }
}

async function readBody({ chunks }: HttpResponse): Promise<string> {
  let body = '';
  for await (const chunk of chunks) body += chunk;
  return body;
}

/** One entity's events have a route of their own. */
function buildEventsPath({ kind, ...filter }: FollowFilter): string {
  if (kind && filter.id) return buildPath(`/v1/${findKind(kind).plural}/{id}/events`, filter);
  return buildPath('/v1/events', { kind, ...filter });
}

/** Fills in a route's `{id}`, and puts the rest of the input in the query string. A list repeats its parameter. */
function buildPath(route: string, input: Record<string, unknown>): string {
  const parameters = new URLSearchParams();
  for (const [name, valueOrList] of Object.entries(input)) {
    if (valueOrList === undefined || route.includes(`{${name}}`)) continue;
    for (const value of [valueOrList].flat()) {
      parameters.append(name, typeof value === 'string' ? value : JSON.stringify(value));
    }
  }

  const path = route.replace('{id}', String(input.id));
  return parameters.size > 0 ? `${path}?${parameters.toString()}` : path;
}
