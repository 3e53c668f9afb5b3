import { once } from 'node:events';
import type { ServerResponse } from 'node:http';

const STUCK_MS = 10_000;

/** One server-sent event. */
export function frameOf(id: string, data: object): Buffer {
  return Buffer.from(`id: ${id}\ndata: ${JSON.stringify(data)}\n\n`);
}

/** The writing end of one stream of server-sent events. */
export class EventSink {
  private readonly keepAlive: NodeJS.Timeout;

  constructor(
    private readonly response: ServerResponse,
    firstId: string,
    keepAliveMs: number,
  ) {
    response.writeHead(200, {
      'content-type': 'text/event-stream; charset=utf-8',
      'cache-control': 'no-cache, no-transform',
      'x-accel-buffering': 'no',
      connection: 'close',
    });
    // With an id from the start, a client that loses the stream before its first event still resumes with no gap.
    response.write(`retry: 1000\nid: ${firstId}\n\n`);
    this.keepAlive = setInterval(() => response.write(': keep-alive\n\n'), keepAliveMs);
  }

  /** Resolves when the client can take more, and rejects if it has stopped reading. */
  async send(frames: Buffer, signal: AbortSignal): Promise<void> {
    if (this.response.write(frames)) return;
    const stuck = setTimeout(() => this.response.destroy(), STUCK_MS);
    await once(this.response, 'drain', { signal }).finally(() => clearTimeout(stuck));
  }

  end(): void {
    clearInterval(this.keepAlive);
    if (this.response.writableNeedDrain) this.response.destroy();
    else this.response.end();
  }
}
