import type { ServerResponse } from 'node:http';
import type { Frame, Usage, Wire } from './wire.js';

/** The answer to one request. Once it has ended, or the client has hung up, every method does nothing. */
export class Reply {
  /** Whether this side ended it. */
  ended = false;
  private called = false;

  constructor(
    private readonly wire: Wire,
    private readonly response: ServerResponse,
    private readonly body: unknown,
  ) {}

  text(delta: string): void {
    this.send([this.wire.text(delta)]);
  }

  call(name: string, input: object): void {
    this.called = true;
    this.send(this.wire.call(name, input));
  }

  finish({ inputTokens = 11, outputTokens = 7 }: Partial<Usage> = {}): void {
    this.send(this.wire.finish({ inputTokens, outputTokens }, this.body as never, this.called));
    this.end();
  }

  /** Closes the stream cleanly, with no finish marker. */
  cut(): void {
    this.send([]);
    this.end();
  }

  /** Breaks the connection. A client may drop text that it has received and not yet read. */
  destroy(): void {
    if (!this.open) return;
    this.ended = true;
    this.response.socket?.destroySoon();
  }

  /** An error status; or, once the stream has begun, the provider's error event. */
  refuse(status: number, message: string, headers: Record<string, string> = {}): void {
    if (!this.open) return;
    if (this.response.headersSent) {
      this.send([this.wire.fail(status, message)]);
    } else {
      this.response.writeHead(status, { 'content-type': 'application/json', ...headers });
      this.response.write(JSON.stringify(this.wire.error(status, message)));
    }
    this.end();
  }

  private get open(): boolean {
    return !this.ended && !this.response.destroyed;
  }

  private send(frames: Frame[]): void {
    if (!this.open) return;
    const opening = this.response.headersSent ? [] : this.wire.open();
    if (!this.response.headersSent) this.response.writeHead(200, { 'content-type': this.wire.contentType });
    for (const frame of [...opening, ...frames]) this.response.write(frame);
  }

  private end(): void {
    if (!this.open) return;
    this.ended = true;
    this.response.end();
  }
}
