import { Worker } from 'node:worker_threads';
import type { EmbeddedReply, EmbeddedRequest } from './embedded-worker.js';

/** The thread that runs PGlite, whose queries would block ours. It takes one request at a time. */
export class EmbeddedThread {
  private readonly worker: Worker;
  private answer: (reply: EmbeddedReply) => void = () => undefined;
  private lastWords: EmbeddedReply | undefined;

  constructor(dir: string, file: URL | string) {
    this.worker = new Worker(file, { workerData: dir });
    this.worker.on('message', (reply: EmbeddedReply) => this.answer(reply));
    this.worker.on('error', (error: Error) => this.die(error.message));
    this.worker.on('exit', () => this.die('The embedded database has stopped'));
  }

  async query(sql: string, parameters: unknown[] = []): Promise<unknown[]> {
    return this.ask({ sql, parameters });
  }

  async close(): Promise<void> {
    await this.ask('close').finally(() => this.terminate());
  }

  async terminate(): Promise<void> {
    await this.worker.terminate();
  }

  private async ask(request: EmbeddedRequest): Promise<unknown[]> {
    this.worker.postMessage(request);
    const reply = this.lastWords ?? (await new Promise<EmbeddedReply>((resolve) => (this.answer = resolve)));
    if ('error' in reply) throw Object.assign(new Error(reply.error), { code: reply.code, isFatal: reply.isFatal });
    return reply.rows;
  }

  private die(error: string): void {
    this.lastWords ??= { error, isFatal: true };
    this.answer(this.lastWords);
  }
}
