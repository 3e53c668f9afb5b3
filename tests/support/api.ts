import { createParser } from 'eventsource-parser';
import { request, type Dispatcher } from 'undici';
import type { AgentSummary, CloudEvent, HistoryItem, Page } from '@wakeline/domain';
import { defer } from './scope.js';
import { until } from './until.js';

export interface Answer {
  status: number;
  headers: Dispatcher.ResponseData['headers'];
  body: unknown;
}

export interface Stream {
  status: number;
  headers: Answer['headers'];
  text: string;
  items: (HistoryItem & { id: string | undefined })[];
  ended: boolean;
  close(): void;
}

type Headers = Record<string, string>;

/** The HTTP contract with nothing between: no retries, no validation, no SDK. */
export class Api {
  /** The highest position that a command was answered with. */
  position = 0;

  constructor(
    readonly url: string,
    readonly token?: string,
  ) {}

  /** The same API, as another caller. */
  as(token: string | undefined): Api {
    return new Api(this.url, token);
  }

  /** Makes a token, and returns the API as its bearer. */
  async grant(id: string, input: object): Promise<Api> {
    const reply = ok(await this.send('POST', `/v1/tokens/${id}/create`, JSON.stringify(input)));
    return this.as((reply as { token: string }).token);
  }

  async send(method: 'GET' | 'POST', path: string, body?: string | Buffer, headers?: Headers): Promise<Answer> {
    const response = await request(this.url + path, { method, body, headers: { ...bearer(this.token), ...headers } });
    const text = await response.body.text();
    const json = String(response.headers['content-type']).includes('json');
    return { status: response.statusCode, headers: response.headers, body: json ? JSON.parse(text) : text };
  }

  get(path: string, headers?: Headers): Promise<Answer> {
    return this.send('GET', path, undefined, headers);
  }

  async command(id: string, verb: string, input: object = {}, headers?: Headers): Promise<Answer> {
    const answer = await this.send('POST', `/v1/agents/${id}/${verb}`, JSON.stringify(input), headers);
    this.position = Math.max(this.position, (answer.body as { position?: number }).position ?? 0);
    return answer;
  }

  /** A command that must succeed. */
  async must(id: string, verb: string, input?: object, headers?: Headers): Promise<unknown> {
    return ok(await this.command(id, verb, input, headers));
  }

  /** Registers an agent, and moves it through the states. */
  async create(id: string, ...states: string[]): Promise<void> {
    await this.must(id, 'register', { name: id, version: '1' });
    for (const to of states) await this.must(id, 'transition', { to });
  }

  /** A query that must succeed, and that sees this object's commands. */
  async read(path: string): Promise<unknown> {
    return ok(await this.get(`${path}${path.includes('?') ? '&' : '?'}minPosition=${this.position}`));
  }

  agent(id: string): Promise<AgentSummary> {
    return this.read(`/v1/agents/${id}`) as Promise<AgentSummary>;
  }

  reaches(id: string, state: string): Promise<AgentSummary> {
    return until(() => this.agent(id).then((agent) => (agent.state === state ? agent : undefined)));
  }

  async history(id: string): Promise<CloudEvent[]> {
    const events: CloudEvent[] = [];
    for (let cursor: string | null = ''; cursor !== null;) {
      const page = (await this.read(`/v1/agents/${id}/events?limit=1000&cursor=${cursor}`)) as Page<HistoryItem>;
      events.push(...page.items.map(({ event }) => event));
      cursor = page.next;
    }
    return events;
  }

  /** The states that an agent has moved to, in order. */
  async path(id: string): Promise<unknown[]> {
    return (await this.history(id)).flatMap(({ data }) => data.to ?? []);
  }

  async metric(name: string): Promise<number> {
    const lines = String((await this.get('/metrics')).body).split('\n');
    return Number(lines.find((line) => line.startsWith(`${name} `))?.slice(name.length));
  }

  async stream(path: string, headers?: Headers): Promise<Stream> {
    const response = await request(this.url + path, {
      headers: { accept: 'text/event-stream', ...bearer(this.token), ...headers },
    });
    const close = (): void => void response.body.destroy();
    const stream: Stream = {
      status: response.statusCode,
      headers: response.headers,
      text: '',
      items: [],
      ended: false,
      close,
    };
    const parser = createParser({
      onEvent: ({ id, data }) => stream.items.push({ ...(JSON.parse(data) as HistoryItem), id }),
    });
    const decoder = new TextDecoder();
    response.body.on('error', () => undefined).on('close', () => (stream.ended = true));
    response.body.on('data', (chunk: Buffer) => {
      const text = decoder.decode(chunk, { stream: true });
      stream.text += text;
      parser.feed(text);
    });
    defer(close);
    return stream;
  }
}

export function bearer(token: string | undefined): Headers {
  return token ? { authorization: `Bearer ${token}` } : {};
}

function ok({ status, body }: Answer): unknown {
  if (status !== 200) throw new Error(`HTTP ${status}: ${JSON.stringify(body)}`);
  return body;
}
