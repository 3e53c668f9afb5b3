import { once } from 'node:events';
import type { ServerResponse } from 'node:http';

/** A client that reads nothing for this long is disconnected. */
const DRAIN_TIMEOUT_MS = 10_000;

/**
 * The writing end of one stream of server-sent events. It sends the headers at once, and keeps the connection alive.
 */
export class EventSink {
  private readonly keepAliveTimer: NodeJS.Timeout;

  constructor(
    private readonly response: ServerResponse,
    firstId: string,
    keepAliveMs: number,
  ) {
    response.writeHead(200, {
      'content-type': 'text/event-stream; charset=utf-8',
      'cache-control': 'no-cache, no-transform',
      // This tells a proxy such as nginx not to buffer the stream.
      'x-accel-buffering': 'no',
      connection: 'close',
    });
    // With an id from the start, a client that loses the stream before its first event still resumes with no gap.
    response.write(`retry: 1000\nid: ${firstId}\n\n`);
    this.keepAliveTimer = setInterval(() => response.write(': keep-alive\n\n'), keepAliveMs);
  }

  /** Resolves when the client can take more, and rejects if the client has stopped reading. */
  async send(frames: Buffer, signal: AbortSignal): Promise<void> {
    const hasRoom = this.response.write(frames);
    if (hasRoom) return;
    const drainTimer = setTimeout(() => this.response.destroy(), DRAIN_TIMEOUT_MS);
    await once(this.response, 'drain', { signal }).finally(() => clearTimeout(drainTimer));
  }

  /** Ends the stream. A client that is not reading is cut off, since a graceful end would wait for that client. */
  end(): void {
    clearInterval(this.keepAliveTimer);
    if (this.response.writableNeedDrain) this.response.destroy();
    else this.response.end();
  }
}

/** The bytes of one server-sent event. */
export function frameOf(id: string, data: object): Buffer {
  return Buffer.from(`id: ${id}\ndata: ${JSON.stringify(data)}\n\n`);
}
