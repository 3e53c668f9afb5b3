import { findKind, KEEP_ALIVE_HEADER, keepAliveFor, messageOf, Problem, quote, WakelineError } from '@wakeline/domain';
import type { HistoryItem, Kind, QueryEntry } from '@wakeline/domain';
import { createParser } from 'eventsource-parser';
import type { Exchange, Incoming, Outgoing } from './exchange.js';
import type { Authorize, Call, FollowFilter, Place, Transport } from './transport.js';

/** A stream that has missed this many signs of life has lost its connection. */
const MISSED_KEEP_ALIVES = 3;

export class HttpTransport implements Transport {
  private readonly base: string;

  constructor(
    url: string,
    private readonly exchange: Exchange,
  ) {
    const parsed = /^https?:\/\//i.test(url) && URL.canParse(url) ? new URL(url) : undefined;
    if (!parsed || parsed.username || parsed.password) {
      throw new WakelineError('validation', 'url must look like http://127.0.0.1:7420 or nats://127.0.0.1:4222');
    }
    this.base = parsed.origin + parsed.pathname.replace(/\/+$/, '');
  }

  command(kind: Kind, id: string, verb: string, { body, headers, signal }: Call): Promise<unknown> {
    const init = { method: 'POST', body, headers: { ...headers, 'content-type': 'application/json' }, signal };
    return this.json(`/v1/${kind.plural}/${id}/${verb}`, init);
  }

  query({ route, method }: QueryEntry, input: Record<string, unknown>, call: Omit<Call, 'body'>): Promise<unknown> {
    return this.json(pathOf(route, input), { ...call, method });
  }

  async *follow(
    { kind, ...filter }: FollowFilter,
    place: Place,
    authorize: Authorize,
    signal: AbortSignal,
  ): AsyncGenerator<HistoryItem> {
    const path =
      kind && filter.id
        ? pathOf(`/v1/${findKind(kind).plural}/{id}/events`, filter)
        : pathOf('/v1/events', { kind, ...filter });
    const keepAliveMs = keepAliveFor(place.keepAliveMs);
    const deadAfterMs = MISSED_KEEP_ALIVES * keepAliveMs;
    const headers = {
      ...(await authorize()),
      accept: 'text/event-stream',
      [KEEP_ALIVE_HEADER]: String(keepAliveMs),
      ...(place.cursor && { 'last-event-id': place.cursor }),
    };
    const ending = new AbortController();
    const end = (): void => ending.abort();
    let silence = setTimeout(end, deadAfterMs);
    signal.addEventListener('abort', end);
    const messages: { id?: string | undefined; data: string }[] = [];
    const parser = createParser({ onEvent: (message) => messages.push(message) });
    try {
      const { texts } = await this.fetch(path, { headers, signal: ending.signal });
      let opening = '';
      for await (const text of texts) {
        clearTimeout(silence);
        silence = setTimeout(end, deadAfterMs);
        // The stream opens with an id and no data, which the parser doesn't report.
        if (!place.cursor) place.cursor = /^id: (.+)\n/m.exec((opening += text))?.[1];
        parser.feed(text);
        for (const { id, data } of messages.splice(0)) {
          place.cursor = id;
          yield JSON.parse(data) as HistoryItem;
        }
      }
    } catch (error) {
      throw this.explain(error);
    } finally {
      clearTimeout(silence);
      signal.removeEventListener('abort', end);
      end();
    }
  }

  close(): Promise<void> {
    return Promise.resolve();
  }

  private async json(path: string, request: Outgoing): Promise<unknown> {
    try {
      const response = await this.fetch(path, request);
      const text = await textOf(response);
      if (!response.type.includes('json')) throw this.foreign(response, text);
      return JSON.parse(text);
    } catch (error) {
      throw this.explain(error);
    }
  }

  private async fetch(path: string, request: Outgoing): Promise<Incoming> {
    const response = await this.exchange(this.base + path, request);
    if (response.status < 300) return response;
    const text = await textOf(response);
    const isProblem = response.type.startsWith('application/problem+json');
    const problem = isProblem ? Problem.safeParse(JSON.parse(text)).data : undefined;
    throw problem ? WakelineError.from(problem) : this.foreign(response, text);
  }

  /** An answer that is not Wakeline's: a proxy's, during an outage, or another server's. */
  private foreign({ status }: Incoming, text: string): WakelineError {
    const detail = `${this.base} answered HTTP ${status}, and not as Wakeline does: ${quote(text)}`;
    return new WakelineError(status >= 502 || status === 429 ? 'unavailable' : 'internal', detail);
  }

  private explain(error: unknown): WakelineError {
    if (error instanceof WakelineError) return error;
    const detail = `Can't reach Wakeline at ${this.base}: ${messageOf((error as Error).cause ?? error)}`;
    return new WakelineError('unavailable', detail, { cause: error, reason: 'unreachable' });
  }
}

async function textOf({ texts }: Incoming): Promise<string> {
  let whole = '';
  for await (const text of texts) whole += text;
  return whole;
}

function pathOf(route: string, input: Record<string, unknown>): string {
  const search = new URLSearchParams();
  for (const [name, given] of Object.entries(input)) {
    if (given === undefined || route.includes(`{${name}}`)) continue;
    for (const value of [given].flat()) search.append(name, typeof value === 'string' ? value : JSON.stringify(value));
  }
  return route.replace('{id}', String(input.id)) + (search.size > 0 ? `?${search.toString()}` : '');
}
