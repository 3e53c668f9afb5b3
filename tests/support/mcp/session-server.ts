import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { freePort } from '../ports.js';
import { defer } from '../scope.js';

const PAGE_SIZE = 2;

interface Message {
  id?: number | string;
  method: string;
  params?: { name?: string; cursor?: string };
}

/**
 * An MCP server over Streamable HTTP, into which a test can inject faults. It has sessions, as protocol versions up to
 * 2025-11-25 do: it answers 400 to a request with no session, and 404 to one with an unknown session.
 */
export class SessionServer {
  version = '2025-11-25';
  tools = ['note'];
  description = '';
  /** The tools that have run, in order. */
  readonly ran: string[] = [];
  readonly sessions = new Set<string>();
  /** The headers of the last POST. */
  headers: IncomingHttpHeaders = {};
  /** Sees each message before the server does. It returns true if it has answered the message. */
  intercept = (_message: Message, _response: ServerResponse): boolean => false;
  /** Each of the next tool calls runs, and then takes one of these in place of its answer. */
  readonly faults: ((response: ServerResponse) => void)[] = [];
  readonly url: string;
  private readonly server = createServer((request, response) => void this.serve(request, response));

  private constructor(private readonly port: number) {
    this.url = `http://127.0.0.1:${port}/mcp`;
    defer(() => this.stop());
  }

  static async start(): Promise<SessionServer> {
    const server = new SessionServer(await freePort());
    await server.listen();
    return server;
  }

  async listen(): Promise<void> {
    await once(this.server.listen(this.port, '127.0.0.1'), 'listening');
  }

  async stop(): Promise<void> {
    this.sessions.clear();
    await new Promise((resolve) => this.server.close(resolve).closeAllConnections());
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    // Without kept connections, a stopped server always refuses the next one.
    response.setHeader('connection', 'close');
    const session = request.headers['mcp-session-id'] as string | undefined;
    if (request.method === 'DELETE') {
      this.sessions.delete(session ?? '');
      response.writeHead(200).end();
      return;
    }
    if (request.method !== 'POST') {
      response.writeHead(405).end();
      return;
    }

    this.headers = request.headers;
    const message = (await json(request)) as Message;
    if (this.intercept(message, response)) return;

    if (message.method === 'initialize') {
      const id = randomUUID();
      this.sessions.add(id);
      response.setHeader('mcp-session-id', id);
    } else if (!session || !this.sessions.has(session)) {
      response.writeHead(session ? 404 : 400).end(session ? 'Session not found' : 'No session');
      return;
    }
    this.answer(message, response);
  }

  private answer(message: Message, response: ServerResponse): void {
    const isNotification = message.id === undefined;
    if (isNotification) {
      response.writeHead(202).end();
      return;
    }

    const result = this.resultOf(message);
    const fault = message.method === 'tools/call' && this.faults.shift();
    if (fault) return fault(response);
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ jsonrpc: '2.0', id: message.id, result }));
  }

  private resultOf({ method, params: { name = '', cursor = '0' } = {} }: Message): object {
    if (method === 'initialize') {
      return { protocolVersion: this.version, capabilities: { tools: {} }, serverInfo: { name: 'test', version: '1' } };
    }
    if (method === 'tools/list') {
      const end = Number(cursor) + PAGE_SIZE;
      const shared = { description: this.description, inputSchema: { type: 'object' } };
      const tools = this.tools.slice(Number(cursor), end).map((tool) => ({ name: tool, ...shared }));
      return { tools, nextCursor: end < this.tools.length ? String(end) : undefined };
    }
    this.ran.push(name);
    return { content: [{ type: 'text', text: `${name} ran` }] };
  }
}
