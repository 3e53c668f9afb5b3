// The MCP library's two transports over HTTP, each with a fix for what the library does when a stream breaks.
import {
  isJSONRPCRequest,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { ANSWER_LOST_CODE } from './errors.js';

/**
 * The Streamable HTTP transport. The library leaves a request waiting when its stream ends with no answer and can't be
 * resumed. This subclass fails the request.
 */
export class HttpTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options);

    // The error is delivered whenever the stream ends. The client ignores it if the request has had its answer.
    const error = { code: ANSWER_LOST_CODE, message: 'the connection ended before the answer' };
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    return super.send(message, { onRequestStreamEnd, ...options });
  }
}

/**
 * Creates a transport for the older HTTP+SSE, which closes when its stream breaks. Such a session ends with its stream,
 * but the library would open another stream and not initialize it.
 */
export function createSseTransport(...args: ConstructorParameters<typeof SSEClientTransport>): Transport {
  const transport = new SSEClientTransport(...args);
  transport.onerror = (error): void => {
    if (error instanceof SseError) void transport.close();
  };
  return transport;
}
