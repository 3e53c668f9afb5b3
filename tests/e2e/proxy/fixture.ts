// The fixture for tests of the proxy: a `wakeline dev` whose three providers are one stand-in that keeps a bill.
import type { CallSummary } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import { ADMIN_TOKEN, BillingProvider, defer, GUARDED, newDatabase, startDev, until } from '../../support/index.js';

export const provider = await BillingProvider.start();
defer(() => provider.close());
export const env = { ...GUARDED, ...provider.env, WAKELINE_DATABASE_URL: await newDatabase() };
export const dev = await startDev({ env });
export const admin = new Client({ url: dev.url, token: ADMIN_TOKEN });

interface RouteSample {
  path: string;
  body(text: string, more?: object): object;
  limit(tokens: number): object;
}

const message = (text: string): object[] => [{ role: 'user', content: text }];
const gemini = {
  body: (text: string, more?: object) => ({ contents: [{ role: 'user', parts: [{ text }] }], ...more }),
  limit: (maxOutputTokens: number) => ({ generationConfig: { maxOutputTokens } }),
};
const chat: RouteSample = {
  path: 'openai/v1/chat/completions',
  body: (text, more) => ({ model: 'gpt-4o', messages: message(text), ...more }),
  limit: (tokens) => ({ max_tokens: tokens }),
};
const responses: RouteSample = {
  path: 'openai/v1/responses',
  body: (input, more) => ({ model: 'gpt-5.2', input, ...more }),
  limit: (tokens) => ({ max_output_tokens: tokens }),
};
const messages: RouteSample = {
  path: 'anthropic/v1/messages',
  body: (text, more) => ({ model: 'claude-haiku-4-5', max_tokens: 8000, messages: message(text), ...more }),
  limit: (tokens) => ({ max_tokens: tokens }),
};

function streamed(route: RouteSample): RouteSample {
  return { ...route, body: (text, more) => route.body(text, { stream: true, ...more }) };
}

/** Each route that writes text, whole and streamed. */
export const ROUTES = {
  chat,
  chatStream: streamed(chat),
  responses,
  responsesStream: streamed(responses),
  messages,
  messagesStream: streamed(messages),
  gemini: { ...gemini, path: 'gemini/v1beta/models/gemini-2.5-flash:generateContent' },
  geminiStream: { ...gemini, path: 'gemini/v1beta/models/gemini-2.5-flash:streamGenerateContent?alt=sse' },
} satisfies Record<string, RouteSample>;

let lastId = 0;

/** An agent with a token of its own. Its id is in each of its prompts, which marks its part of the provider's bill. */
export class Caller {
  private constructor(
    readonly id: string,
    readonly token: string,
  ) {}

  static async create(budget?: { usd?: number; tokens?: number }): Promise<Caller> {
    const id = `caller-${++lastId}-x`;
    const { token } = await admin.tokens.create(id, { role: 'agent' });
    if (budget) await admin.budgets.set(id, { ...budget, per: 'total', agent: id });
    return new Caller(id, token ?? '');
  }

  get billUsd(): number {
    return provider.billUsd(this.id);
  }

  post(
    path: string,
    body: object | string,
    { url = dev.url, signal }: { url?: string; signal?: AbortSignal } = {},
  ): Promise<Response> {
    const json = typeof body === 'string' ? body : JSON.stringify(body);
    return fetch(`${url}/proxy/${path}`, {
      method: 'POST',
      headers: { authorization: `Bearer ${this.token}` },
      body: json,
      signal,
    });
  }

  /** Makes a call, and reads its whole reply. */
  async ask(route: RouteSample, more?: object, url?: string): Promise<{ status: number; text: string; call: string }> {
    const response = await this.post(route.path, route.body(this.id, more), { url });
    return { status: response.status, text: await response.text(), call: response.headers.get('wakeline-call') ?? '' };
  }

  /** Waits until this many of its calls have ended and none is open, and returns them, oldest first. */
  ended(count: number): Promise<CallSummary[]> {
    return until(async () => {
      const { items } = await admin.calls.list({ agent: this.id, limit: 1000 });
      return items.length >= count && items.every(({ outcome }) => outcome) ? items.reverse() : undefined;
    });
  }

  async spentUsd(): Promise<number> {
    const { items } = await admin.spend({ agent: this.id });
    return items[0]?.costUsd ?? 0;
  }
}

/** A promise that a test resolves, to hold a reply open until then. */
export function gate(): { opened: Promise<void>; open: () => void } {
  let open = (): void => undefined;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}
