import { Worker } from 'node:worker_threads';
import type { EmbeddedReply, EmbeddedRequest } from '../embedded-worker.js';

/**
 * Runs PGlite, an embedded Postgres, in a worker thread, because its queries would block the main thread.
 * The caller must wait for each request's result before it sends the next.
 */
export class EmbeddedThread {
  private readonly worker: Worker;
  /** Settles the request that is waiting for its reply. */
  private resolveReply: (reply: EmbeddedReply) => void = () => undefined;
  /** Set once the thread has died. It is the reply to every request from then on. */
  private fatalReply: EmbeddedReply | undefined;

  constructor(dir: string, workerFile: URL | string) {
    this.worker = new Worker(workerFile, { workerData: dir });
    this.worker.on('message', (reply: EmbeddedReply) => this.resolveReply(reply));
    this.worker.on('error', (error: Error) => this.markDead(error.message));
    this.worker.on('exit', () => this.markDead('The embedded database has stopped'));
  }

  /** Returns the rows. An error has Postgres's `code`, and `isFatal` if the thread can't be used again. */
  async query(sql: string, parameters: unknown[] = []): Promise<unknown[]> {
    return this.send({ sql, parameters });
  }

  async close(): Promise<void> {
    await this.send('close').finally(() => this.terminate());
  }

  async terminate(): Promise<void> {
    await this.worker.terminate();
  }

  private async send(request: EmbeddedRequest): Promise<unknown[]> {
    this.worker.postMessage(request);
    const reply = this.fatalReply ?? (await this.nextReply());
    if ('error' in reply) throw Object.assign(new Error(reply.error), { code: reply.code, isFatal: reply.isFatal });
    return reply.rows;
  }

  private nextReply(): Promise<EmbeddedReply> {
    return new Promise((resolve) => {
      this.resolveReply = resolve;
    });
  }

  private markDead(error: string): void {
    this.fatalReply ??= { error, isFatal: true };
    this.resolveReply(this.fatalReply);
  }
}
