import { createParser } from 'eventsource-parser';
import { request, type Dispatcher } from 'undici';
import type { AgentSummary, CloudEvent, HistoryItem, Page } from '@wakeline/domain';
import { defer } from './scope.js';
import { until } from './until.js';

/** An HTTP response. A JSON body is parsed, and any other body is text. */
export interface Answer {
  status: number;
  headers: Dispatcher.ResponseData['headers'];
  body: unknown;
}

/** An open stream of server-sent events. `text` and `items` grow as events arrive. */
export interface Stream {
  status: number;
  headers: Answer['headers'];
  text: string;
  items: (HistoryItem & { id: string | undefined })[];
  ended: boolean;
  close(): void;
}

type Headers = Record<string, string>;

/**
 * The tests' client of the gateway's HTTP API. It has no retries and no validation, and shares no code with the SDK.
 */
export class Api {
  /** The highest log position in any reply to `command`. */
  position = 0;

  constructor(
    readonly url: string,
    readonly token?: string,
  ) {}

  /** Returns a client of the same gateway that sends another token. */
  as(token: string | undefined): Api {
    return new Api(this.url, token);
  }

  /** Creates a token, and returns a client that sends it. */
  async grant(id: string, input: object): Promise<Api> {
    const reply = bodyOrThrow(await this.send('POST', `/v1/tokens/${id}/create`, JSON.stringify(input)));
    return this.as((reply as { token: string }).token);
  }

  async send(method: 'GET' | 'POST', path: string, body?: string | Buffer, headers?: Headers): Promise<Answer> {
    const response = await request(this.url + path, { method, body, headers: { ...bearer(this.token), ...headers } });
    const text = await response.body.text();
    const isJson = String(response.headers['content-type']).includes('json');
    return { status: response.statusCode, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  }

  get(path: string, headers?: Headers): Promise<Answer> {
    return this.send('GET', path, undefined, headers);
  }

  /** Sends a command to the agent `id`. A refusal is returned, not thrown. */
  async command(id: string, verb: string, input: object = {}, headers?: Headers): Promise<Answer> {
    const answer = await this.send('POST', `/v1/agents/${id}/${verb}`, JSON.stringify(input), headers);
    this.position = Math.max(this.position, (answer.body as { position?: number }).position ?? 0);
    return answer;
  }

  /** Sends a command to the agent `id`, and returns the reply's body. Throws unless the command succeeds. */
  async must(id: string, verb: string, input?: object, headers?: Headers): Promise<unknown> {
    return bodyOrThrow(await this.command(id, verb, input, headers));
  }

  /** Registers an agent, and reports a transition to each of the states in turn. */
  async create(id: string, ...states: string[]): Promise<void> {
    await this.must(id, 'register', { name: id, version: '1' });
    for (const to of states) await this.must(id, 'transition', { to });
  }

  /** Runs a query that sees all of this client's commands, and returns the body. Throws unless the query succeeds. */
  async read(path: string): Promise<unknown> {
    return bodyOrThrow(await this.get(`${path}${path.includes('?') ? '&' : '?'}minPosition=${this.position}`));
  }

  agent(id: string): Promise<AgentSummary> {
    return this.read(`/v1/agents/${id}`) as Promise<AgentSummary>;
  }

  /** Waits until the agent is in the state. */
  reaches(id: string, state: string): Promise<AgentSummary> {
    return until(() => this.agent(id).then((agent) => (agent.state === state ? agent : undefined)));
  }

  /** All of an agent's events, oldest first. */
  async history(id: string): Promise<CloudEvent[]> {
    const events: CloudEvent[] = [];
    let cursor: string | null = '';
    while (cursor !== null) {
      const page = (await this.read(`/v1/agents/${id}/events?limit=1000&cursor=${cursor}`)) as Page<HistoryItem>;
      events.push(...page.items.map(({ event }) => event));
      cursor = page.next;
    }
    return events;
  }

  /** The state that each of an agent's transitions led to, in order. */
  async path(id: string): Promise<unknown[]> {
    return (await this.history(id)).flatMap(({ data }) => data.to ?? []);
  }

  /** The value of one series at `/metrics`. `name` includes the series' labels. */
  async metric(name: string): Promise<number> {
    const lines = String((await this.get('/metrics')).body).split('\n');
    return Number(lines.find((line) => line.startsWith(`${name} `))?.slice(name.length));
  }

  /** Opens a stream of server-sent events, which is closed when the test file ends. */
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
    response.body
      .on('error', () => undefined)
      .on('close', () => {
        stream.ended = true;
      });
    response.body.on('data', (chunk: Buffer) => {
      const text = decoder.decode(chunk, { stream: true });
      stream.text += text;
      parser.feed(text);
    });
    defer(close);
    return stream;
  }
}

/** The headers that authenticate with a token, if there is one. */
export function bearer(token: string | undefined): Headers {
  return token ? { authorization: `Bearer ${token}` } : {};
}

function bodyOrThrow({ status, body }: Answer): unknown {
  if (status !== 200) throw new Error(`HTTP ${status}: ${JSON.stringify(body)}`);
  return body;
}
