import { setImmediate } from 'node:timers/promises';
import { WakelineError } from '@wakeline/domain';
import { GAP_SUBJECT, type Entry } from '../entry.js';
import { MAX_BATCH_MESSAGES } from '../event-store.js';
import type { Log } from './log.js';
import { STREAM } from './stream.js';
import { publishAtomically, type Message } from './publish.js';

const TIMEOUT_MS = 60_000;
const PLACEHOLDER = { subject: GAP_SUBJECT, body: new Uint8Array() };

/**
 * Writes entries at their own positions, for a restore. Each batch names the position that the stream must be at,
 * so nothing else can come between. A position with no entry gets a placeholder, which `finish` takes out again.
 */
export class Rewriter {
  private writing: Promise<void> | undefined;

  constructor(
    private readonly log: Log,
    /** The stream's last sequence. */
    private position: number,
  ) {}

  /** Resolves once all but the last batch is stored, so that the caller prepares more while the server works. */
  async write(entries: readonly Entry[]): Promise<void> {
    let batch: Message[] = [];
    for (const entry of entries) {
      for (let next = this.position + batch.length + 1; next <= entry.position; next++) {
        const { subject, body } = next === entry.position ? entry : PLACEHOLDER;
        const headers = batch.length === 0 ? { 'Nats-Expected-Last-Sequence': [String(this.position)] } : undefined;
        batch.push({ subject, body, headers });
        if (batch.length < MAX_BATCH_MESSAGES) continue;
        await this.send(batch);
        batch = [];
      }
    }
    if (batch.length > 0) await this.send(batch);
  }

  async finish(): Promise<void> {
    await this.writing;
    await this.log.manager.streams.purge(STREAM, { filter: GAP_SUBJECT });
  }

  private async send(batch: Message[]): Promise<void> {
    await this.writing;
    this.writing = this.store(batch, this.position + 1);
    // The next `send`, or `finish`, throws the failure.
    this.writing.catch(() => undefined);
    this.position += batch.length;
    // The socket takes the batch before the caller goes back to work.
    await setImmediate();
  }

  private async store(batch: Message[], first: number): Promise<void> {
    const result = await publishAtomically(this.log.nats, batch, TIMEOUT_MS);
    if (result === first) return;
    const why = typeof result === 'object' ? result.description : 'NATS did not confirm a write';
    const detail = `The restore stopped before position ${first + batch.length - 1}: ${why}. Run it again to go on`;
    throw new WakelineError('unavailable', detail);
  }
}
