import { StreamableHTTPClientTransport, type Client, type Transport } from '@modelcontextprotocol/client';
import { abortable, withDeadline } from '@wakeline/sdk';
import { describeError } from './errors.js';
import { StdioTransport } from './stdio-transport.js';

const TERMINATE_TIMEOUT_MS = 2000;

/**
 * One run of an MCP server's program, or one session with an MCP server over HTTP. `openSession` creates it. A session
 * that has closed can't be opened again.
 */
export class McpSession {
  isOpen = true;

  constructor(
    readonly client: Client,
    private readonly transport: Transport,
  ) {
    client.onclose = (): void => {
      this.isOpen = false;
    };
  }

  /**
   * Describes why a request failed. If the server's program has ended, how it ended says more than the request's error.
   */
  explainError(error: unknown): string {
    const exitReason = this.transport instanceof StdioTransport ? this.transport.exitReason : undefined;
    return exitReason || describeError(error);
  }

  async close(): Promise<void> {
    const { client, transport } = this;
    this.isOpen = false;

    if (transport instanceof StreamableHTTPClientTransport) {
      // A failure is ignored, because a server that is not told of the end lets the session expire.
      const terminate = (signal: AbortSignal): Promise<void> => abortable(transport.terminateSession(), signal);
      await withDeadline(TERMINATE_TIMEOUT_MS, [], terminate).catch(() => undefined);
    }
    await Promise.allSettled([client.close(), transport.close()]);
  }
}
