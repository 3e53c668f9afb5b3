import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { bearer } from '../providers/wire.js';
import { messages } from './anthropic.js';
import type { Format, Outcome } from './format.js';
import { generateContent } from './gemini.js';
import { chat, embeddings, responses } from './openai.js';

const FORMATS = { chat, responses, embeddings, messages, generateContent };
const BYTES_PER_TOKEN = 4;

/** The providers' published prices, in dollars for a million tokens of input, of cached input and of output. */
export const PRICES: Record<string, [input: number, cached: number, output: number]> = {
  'gpt-4o': [2.5, 1.25, 10],
  'gpt-4o-mini': [0.15, 0.075, 0.6],
  'gpt-5.2': [1.75, 0.175, 14],
  'gpt-5.4-nano': [0.2, 0.02, 1.25],
  'text-embedding-3-small': [0.02, 0.02, 0],
  'claude-haiku-4-5': [1, 0.1, 5],
  'gemini-2.5-flash': [0.3, 0.03, 2.5],
};

/** A request that the stand-in has accepted, and what it has billed for it so far. */
export interface BilledRequest {
  api: keyof typeof FORMATS;
  model: string;
  headers: IncomingHttpHeaders;
  json: string;
  body: Record<string, unknown>;
  isStream: boolean;
  limit: number | undefined;
  inputTokens: number;
  outputTokens: number;
  costUsd: number;
}

/** How the stand-in answers one request. By default it writes "Hello there" at once. */
export interface ScriptedAnswer {
  text?: string;
  /** Writes this many tokens, or as many as the request's limit allows. */
  tokens?: number;
  call?: Outcome['call'];
  cachedTokens?: number;
  reasoningTokens?: number;
  /** The pause before each token of a stream. */
  tokenMs?: number;
  /** The reply's end waits for this. A stream has sent its text by then. */
  endAfter?: Promise<unknown>;
  /** Breaks the connection in place of the reply's end. */
  breaks?: true;
  /** Refuses the request with this status, and bills nothing. */
  status?: number;
}

/**
 * A stand-in for OpenAI, Anthropic and Gemini on loopback, which keeps a bill of its own. It serves whole and streamed
 * replies, and obeys limits on output. It bills a whole reply when the request arrives, and a stream as it is written.
 */
export class BillingProvider {
  readonly requests: BilledRequest[] = [];
  readonly key = `provider-key-${randomBytes(12).toString('hex')}`;
  url = '';
  answer: (request: BilledRequest) => ScriptedAnswer = () => ({});
  private readonly server = createServer({ noDelay: true, keepAliveTimeout: 60_000 }, (incoming, response) => {
    this.serve(incoming, response).catch((error: unknown) =>
      refuse(response, 400, `The stand-in failed: ${String(error)}`),
    );
  });

  static async start(port = 0): Promise<BillingProvider> {
    const provider = new BillingProvider();
    await once(provider.server.listen({ port, host: '127.0.0.1', backlog: 2048 }), 'listening');
    provider.url = `http://127.0.0.1:${(provider.server.address() as AddressInfo).port}`;
    return provider;
  }

  /** The variables that give the proxy and a worker this stand-in as all three providers. */
  get env(): Record<string, string> {
    return {
      WAKELINE_OPENAI_PLATFORM_URL: `${this.url}/openai/v1`,
      WAKELINE_ANTHROPIC_URL: `${this.url}/anthropic/v1`,
      WAKELINE_GEMINI_URL: `${this.url}/gemini/v1beta`,
      OPENAI_PLATFORM_API_KEY: this.key,
      ANTHROPIC_API_KEY: this.key,
      GEMINI_API_KEY: this.key,
    };
  }

  /** The bill for the requests whose JSON has this text, which by default is all of them. */
  billUsd(marker = ''): number {
    return this.requestsWith(marker).reduce((sum, { costUsd }) => sum + costUsd, 0);
  }

  requestsWith(marker: string): BilledRequest[] {
    return this.requests.filter(({ json }) => json.includes(marker));
  }

  async close(): Promise<void> {
    const closed = new Promise((done) => this.server.close(done));
    this.server.closeAllConnections();
    await closed;
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url = '', headers } = incoming;
    const json = await text(incoming);
    const key = headers['x-api-key'] ?? headers['x-goog-api-key'] ?? bearer(headers);
    if (key !== this.key) return refuse(response, 401, `Incorrect API key provided: ${String(key)}`);
    if (incoming.method === 'GET' && /\/models(\?|$)/.test(url)) {
      return sendJson(response, 200, {
        object: 'list',
        data: Object.keys(PRICES).map((id) => ({ id, object: 'model' })),
      });
    }

    const path = url.replace('?beta=true', '');
    const [api, format] = Object.entries<Format>(FORMATS).find(([, { route }]) => route.test(path)) ?? [];
    if (!format) return refuse(response, 404, `Nothing is at ${url}`);
    const body = JSON.parse(json) as Record<string, unknown>;
    const model = format.route.exec(path)?.[1] ?? String(body.model);
    const fault = format.faultOf(body as never, model);
    if (fault) return refuse(response, 400, fault);

    const unbilled = { inputTokens: 0, outputTokens: 0, costUsd: 0 };
    const request = {
      api: api as BilledRequest['api'],
      model,
      headers,
      json,
      body,
      isStream: body.stream === true || path.includes(':stream'),
      limit: format.limitOf(body as never),
      ...unbilled,
    };
    this.requests.push(request);
    const answer = this.answer(request);
    if (answer.status) return refuse(response, answer.status, `Refused with the key ${this.key}`);

    const outcome = outcomeOf(request, answer, String(this.requests.length));
    if (request.isStream) return stream(format, request, answer, outcome, response);
    bill(request, outcome, outcome.outputTokens);
    await answer.endAfter;
    if (answer.breaks) response.destroy();
    else sendJson(response, 200, format.whole(outcome, body as never));
  }
}

function outcomeOf({ model, json, limit = Infinity }: BilledRequest, answer: ScriptedAnswer, id: string): Outcome {
  const { call, tokens, text: replyText = call ? '' : 'Hello there', cachedTokens = 0 } = answer;
  const reasoningTokens = Math.min(answer.reasoningTokens ?? 0, limit);
  const room = limit - reasoningTokens;
  const textWords = replyText.match(/\s*\S+/g) ?? [];
  const words = tokens === undefined ? textWords.slice(0, room) : Array<string>(Math.min(tokens, room)).fill(' word');
  const isCut = words.length < (tokens ?? textWords.length);
  const inputTokens = Math.ceil(Buffer.byteLength(json) / BYTES_PER_TOKEN);
  const outputTokens = Math.min(words.length + reasoningTokens + (call ? 1 : 0), limit);
  return { id, model, words, call, isCut, inputTokens, cachedTokens, outputTokens, reasoningTokens };
}

async function stream(
  format: Format,
  request: BilledRequest,
  answer: ScriptedAnswer,
  outcome: Outcome,
  response: ServerResponse,
): Promise<void> {
  const { opening, words, closing } = format.stream(outcome, request.body as never);
  bill(request, outcome, outcome.reasoningTokens);
  response.writeHead(200, { 'content-type': 'text/event-stream' }).write(opening.join(''));
  for (const [index, frame] of words.entries()) {
    if (answer.tokenMs) await sleep(answer.tokenMs);
    if (response.destroyed) return;
    bill(request, outcome, outcome.reasoningTokens + index + 1);
    response.write(frame);
  }

  await answer.endAfter;
  if (answer.breaks) return response.socket?.destroySoon();
  bill(request, outcome, outcome.outputTokens);
  response.end(closing.join(''));
}

/** A model that has no published price costs a dollar for a million tokens. OpenAI's flex tier costs half. */
function bill(request: BilledRequest, { model, inputTokens, cachedTokens }: Outcome, outputTokens: number): void {
  const [input, cached, output] = PRICES[model] ?? [1, 1, 1];
  const fullUsd = ((inputTokens - cachedTokens) * input + cachedTokens * cached + outputTokens * output) / 1e6;
  const costUsd = request.body.service_tier === 'flex' ? fullUsd / 2 : fullUsd;
  Object.assign(request, { inputTokens, outputTokens, costUsd });
}

function sendJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

function refuse(response: ServerResponse, code: number, message: string): void {
  if (response.headersSent) response.destroy();
  else sendJson(response, code, { type: 'error', error: { code, message, type: 'invalid_request_error' } });
}
