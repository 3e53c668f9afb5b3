// An MCP server, built on the protocol's own library, that speaks only version 2026-07-28. Its arguments are `stdio`,
// or `http` and a port.
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

function createMcpServer() {
  const server = new McpServer({ name: 'modern', version: '1' });
  server.registerTool('greet', {}, () => ({ content: [{ type: 'text', text: process.env.GREETING ?? 'Hello' }] }));
  return server;
}

if (process.argv[2] === 'stdio') {
  serveStdio(createMcpServer, { legacy: 'reject' });
} else {
  const handler = createMcpHandler(createMcpServer, { legacy: 'reject' });
  /** @type {(request: import('node:http').IncomingMessage, response: import('node:http').ServerResponse) => Promise<void>} */
  const serve = async (request, response) => {
    const headers = /** @type {Record<string, string>} */ (request.headers);
    const body = (await text(request)) || undefined;
    const answer = await handler.fetch(new Request('http://127.0.0.1/', { method: request.method, headers, body }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    Readable.from(answer.body ?? []).pipe(response);
  };
  const server = createServer((request, response) => void serve(request, response));
  server.listen(Number(process.argv[3]), '127.0.0.1', () => console.log('listening'));
}
