import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { defer } from '../scope.js';
import { anthropic } from './anthropic.js';
import { bedrock } from './bedrock.js';
import { chatCompletions } from './chat-completions.js';
import { gemini } from './gemini.js';
import { modelList } from './model-list.js';
import { openai } from './openai.js';
import { Reply } from './reply.js';
import type { ParsedRequest, Wire } from './wire.js';

const WIRES = { gemini, bedrock, anthropic, openai, 'openai-compatible': chatCompletions };
export type ServedProvider = keyof typeof WIRES;
export const SERVED_PROVIDERS = Object.keys(WIRES) as ServedProvider[];

/** A request that the mock provider has received. */
export interface ProviderRequest extends ParsedRequest {
  path: string;
  headers: IncomingHttpHeaders;
  body: Record<string, unknown>;
  /** The request's API key. For SigV4, the access key's id. */
  key: string | undefined;
  /** Whether the client hung up before the reply ended. */
  cancelled: boolean;
  /** Why the request was refused, if it broke a rule of the real service. */
  fault: string | undefined;
}

export type ProviderAnswer = (request: ProviderRequest, reply: Reply) => unknown;

/** Streams "re: " and the last user message. */
export const repeatBack: ProviderAnswer = ({ messages }, reply) => {
  const characters = [...(messages.findLast(({ role }) => role === 'user')?.text ?? '')];
  const half = Math.ceil(characters.length / 2);
  const chunks = ['re: ', characters.slice(0, half).join(''), characters.slice(half).join('')];
  for (const chunk of chunks.filter(Boolean)) reply.text(chunk);
  reply.finish();
};

/**
 * A mock of a model provider, on loopback. It speaks that provider's format, refuses what the real service would
 * refuse, and replies with the test's `answer`.
 */
export class ProviderServer {
  readonly requests: ProviderRequest[] = [];
  /** The key in `env`. */
  readonly key = `test-key-${randomBytes(12).toString('hex')}`;
  url = '';
  answer: ProviderAnswer = repeatBack;
  /** For an OpenAI-compatible server: the embedding of a text. */
  embeds: ((text: string) => number[]) | undefined;
  /** The models that the server lists. If undefined, the server has no such route. */
  models: string[] | undefined = ['m'];
  /** A key that fails this test is refused as the real provider would refuse it, and is quoted in the refusal. */
  accepts = (key: string | undefined): boolean => Boolean(key) || this.provider === 'openai-compatible';
  private readonly wire: Wire;
  private readonly server = createServer({ noDelay: true, keepAliveTimeout: 60_000 }, (incoming, response) => {
    this.serve(incoming, response).catch((error: unknown) => {
      new Reply(this.wire, response, {}).refuse(400, `The test server failed: ${String(error)}`);
    });
  });

  private constructor(readonly provider: ServedProvider) {
    this.wire = WIRES[provider];
  }

  static async start(provider: ServedProvider, port = 0): Promise<ProviderServer> {
    const started = new ProviderServer(provider);
    await once(started.server.listen(port, '127.0.0.1'), 'listening');
    started.url = `http://127.0.0.1:${(started.server.address() as AddressInfo).port}${started.wire.base}`;
    defer(() => started.close());
    return started;
  }

  /** The variables that give a worker this server's address and key. They choose no provider or model. */
  get env(): Record<string, string> {
    return this.wire.env(this.url, this.key);
  }

  async close(): Promise<void> {
    const closed = new Promise((done) => this.server.close(done));
    this.server.closeAllConnections();
    await closed;
  }

  private listModels({ url = '', headers }: IncomingMessage, response: ServerResponse): void {
    const reply = new Reply(this.wire, response, {});
    const list = this.models && modelList(this.provider, this.models);
    if (!list || url.split('?')[0] !== `${this.wire.base}/models`) return reply.refuse(404, `Nothing is at ${url}`);
    if (!this.accepts(this.wire.keyOf(headers))) return reply.refuse(...this.wire.badKey);
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(list));
  }

  private serveEmbeddings(body: Record<string, unknown>, response: ServerResponse): void {
    const texts = body.input as string[];
    const data = texts.map((text, index) => ({ object: 'embedding', index, embedding: this.embeds?.(text) }));
    const answer = { object: 'list', data, model: body.model, usage: { prompt_tokens: 3, total_tokens: 3 } };
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url: path = '', headers } = incoming;
    if (incoming.method === 'GET') return this.listModels(incoming, response);
    const body = (await json(incoming)) as Record<string, unknown>;
    if (this.embeds && path === '/v1/embeddings') return this.serveEmbeddings(body, response);

    const route = this.wire.route.exec(path);
    const model = route?.[1] ? decodeURIComponent(route[1]) : body.model;
    const bodyWithModel = { ...body, model } as never;
    const reply = new Reply(this.wire, response, bodyWithModel);
    if (!route) return reply.refuse(404, `Nothing is at ${path}`);

    const [fault] = this.wire.faults(bodyWithModel, headers);
    const key = this.wire.keyOf(headers);
    const request = {
      ...this.wire.read(bodyWithModel),
      path,
      headers,
      body,
      key,
      fault,
      cancelled: response.destroyed,
    };
    response.on('close', () => {
      request.cancelled = !reply.ended;
    });
    this.requests.push(request);

    const [status, message] = this.wire.badKey;
    if (!this.accepts(request.key)) return reply.refuse(status, `${message}: ${request.key}`);
    if (fault) return reply.refuse(400, fault);
    await this.answer(request, reply);
  }
}
