import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { messageOf, PROXY_BASE_PATHS, PROXY_KEY_HEADERS, proxyKeyIn, type ProxyProvider } from '@wakeline/domain';
import { createProxyKey, issueProxyKey, type BaseClient } from '@wakeline/sdk';
import type { RunJournal } from '../engine/run-journal.js';
import { StepError } from '../functions/workflow.js';
import { forwardToProxy, type RelayedRequest, type RelayedResponse } from './forward.js';

/** Where an SDK sends its requests, and with which key. */
export interface ProxyAccess {
  baseURL: string;
  apiKey: string;
}

/** Answers a request, either from the run's history or by `forward`. */
export type RelayHandler = (request: RelayedRequest, hasClientLeft: () => boolean) => Promise<RelayedResponse>;

/** One execution's use of the relay. */
export interface RelaySession {
  /** Returns a new key, whose requests go to the handler. */
  admit(provider: ProxyProvider, handler: RelayHandler): ProxyAccess;
  /** Sends a request on to the model proxy, as a call of the run. */
  forward(request: RelayedRequest, signal: AbortSignal): ReturnType<typeof forwardToProxy>;
}

/**
 * The server on loopback that `run.proxy()` points an SDK at. It hands each request to its workflow, which makes a step
 * of it. That is how the calls of any SDK, in this process or in a child, are recorded and replayed.
 */
export class ProxyRelay {
  private readonly handlersByKey = new Map<string, { handler: RelayHandler; responses: Set<ServerResponse> }>();
  private readonly server = createServer((request, response) => {
    this.serve(request, response).catch((error: unknown) => refuse(response, statusOf(error), messageOf(error)));
  }).unref();
  private listening: Promise<string> | undefined;

  constructor(
    private readonly client: BaseClient,
    private readonly readProxyUrl: () => string,
  ) {}

  /** The session's keys work until the work has ended. Requests that are still open by then are cut off. */
  async withSession(journal: RunJournal, work: (session: RelaySession) => Promise<void>): Promise<void> {
    this.listening ??= this.listen();
    const relayUrl = await this.listening;
    const keys: string[] = [];
    const responses = new Set<ServerResponse>();
    let runKey: Promise<string> | undefined;
    let isOver = false;

    const admit: RelaySession['admit'] = (provider, handler) => {
      const apiKey = createProxyKey();
      keys.push(apiKey);
      if (!isOver) this.handlersByKey.set(apiKey, { handler, responses });
      return { baseURL: relayUrl + PROXY_BASE_PATHS[provider], apiKey };
    };
    const forward: RelaySession['forward'] = async (request, signal) => {
      runKey ??= issueProxyKey(this.client, { run: journal.summary.id, lease: journal.lease.id }, journal.callOptions);
      return forwardToProxy(this.readProxyUrl(), await runKey, request, signal);
    };

    try {
      await work({ admit, forward });
    } finally {
      isOver = true;
      for (const key of keys) this.handlersByKey.delete(key);
      for (const response of responses) refuse(response, 403, 'This worker no longer runs the workflow');
    }
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private async listen(): Promise<string> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(incoming.url ?? '', 'http://relay');
    const admitted = this.handlersByKey.get(proxyKeyIn(incoming.headers, url) ?? '');
    if (!admitted) {
      return refuse(response, 403, 'The key is not from run.proxy(), or its workflow has left this worker');
    }

    admitted.responses.add(response);
    try {
      const request = await readRequest(incoming, url);
      const { status, headers, body } = await admitted.handler(request, () => response.destroyed);
      if (!response.headersSent) response.writeHead(status, headers).end(body);
    } finally {
      admitted.responses.delete(response);
    }
  }
}

async function readRequest(incoming: IncomingMessage, url: URL): Promise<RelayedRequest> {
  url.searchParams.delete('key');
  const headers = Object.entries(incoming.headers).filter(([name]) => !PROXY_KEY_HEADERS.includes(name));
  return {
    method: incoming.method ?? 'GET',
    path: url.pathname + url.search,
    headers: Object.fromEntries(headers),
    body: await buffer(incoming),
  };
}

/** An SDK repeats a request after a 502. It must not buy a reply again that is too large to record. */
function statusOf(error: unknown): number {
  return error instanceof StepError && error.reason === 'bad_output' ? 400 : 502;
}

/** Every provider's SDK finds the message at this place. */
function refuse(response: ServerResponse, code: number, message: string): void {
  if (response.headersSent) return;
  response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify({ error: { code, message } }));
}
