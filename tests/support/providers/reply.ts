import { randomBytes } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import type { Block, Ending, Frame, Wire } from './wire.js';

/**
 * The mock provider's reply to one request, which a test streams piece by piece. Once the reply has ended, or the
 * client has hung up, every method does nothing.
 */
export class Reply {
  /** Whether the server ended the reply, and not the client. */
  ended = false;
  private readonly blocks: Block[] = [];
  private readonly body: never;

  constructor(
    private readonly wire: Wire,
    private readonly response: ServerResponse,
    body: unknown,
  ) {
    this.body = body as never;
  }

  text(delta: string): void {
    this.add('text', delta);
  }

  /** Streams reasoning, which is shown, signed or encrypted as the real provider does it. */
  think(delta: string): void {
    this.add('thinking', delta);
  }

  /** Streams a tool call. */
  call(name: string, input: object): void {
    this.addCall(name, JSON.stringify(input), false);
  }

  /** Ends the reply at its limit of tokens, in the middle of a call's input. */
  cutCall(name: string, inputSoFar: string, ending: Partial<Ending> = {}): void {
    this.addCall(name, inputSoFar, true);
    this.finish({ reason: 'length', ...ending });
  }

  ping(): void {
    this.send([this.wire.ping]);
  }

  finish({ inputTokens = 11, outputTokens = 7, reason }: Partial<Ending> = {}): void {
    this.stopBlock();
    this.send(this.wire.finish({ inputTokens, outputTokens, reason }, this.body, this.blocks));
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

  /** Answers with an error status or, once the stream has begun, with the provider's error event. */
  refuse(status: number, message: string, headers: Record<string, string> = {}): void {
    if (!this.open) return;
    if (!this.response.headersSent) return this.answer(status, this.wire.error(status, message), headers);
    this.send([this.wire.fail(status, message)]);
    this.end();
  }

  /** Answers 429, with the delay in the place where the real provider puts it. */
  rateLimit(seconds: number): void {
    if (this.wire.rateLimited) this.answer(429, this.wire.rateLimited(seconds));
    else this.refuse(429, 'Rate limit reached', { 'retry-after': String(seconds) });
  }

  outOfCredit(): void {
    this.refuse(...this.wire.noCredit);
  }

  private answer(status: number, body: object, headers: Record<string, string> = {}): void {
    if (!this.open) return;
    this.response.writeHead(status, { 'content-type': 'application/json', ...headers });
    this.response.write(JSON.stringify(body));
    this.end();
  }

  private add(type: Block['type'], delta: string): void {
    const last = this.blocks.at(-1);
    const block = last?.type === type ? last : this.startBlock({ type });
    block.content += delta;
    this.send(this.wire.delta(block, delta, this.body));
  }

  private addCall(name: string, input: string, cut: boolean): void {
    this.startBlock({ type: 'call', name, cut });
    // Two deltas, so that the client has to join them.
    this.add('call', input.slice(0, 5));
    this.add('call', input.slice(5));
  }

  private startBlock(given: Pick<Block, 'type' | 'name' | 'cut'>): Block {
    this.stopBlock();
    const block = {
      ...given,
      index: this.blocks.length,
      id: randomBytes(5).toString('hex').slice(1),
      content: '',
      afterThinking: this.blocks.findLast(({ type }) => type === 'thinking')?.content,
      callsBefore: this.blocks.filter(({ type }) => type === 'call').length,
    };
    this.blocks.push(block);
    this.send(this.wire.start(block, this.body));
    return block;
  }

  private stopBlock(): void {
    const last = this.blocks.at(-1);
    if (last) this.send(this.wire.stop(last, this.body));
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
