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
 * Writes a backup's entries into the log at their original positions, for a restore. Each batch names the position that
 * the stream must be at, so no other write can come between. JetStream can't skip a position, so a position with no
 * entry gets a placeholder, which `finish` removes again.
 */
export class Rewriter {
  private lastWrite: Promise<void> | undefined;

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
        if (batch.length >= MAX_BATCH_MESSAGES) {
          await this.send(batch);
          batch = [];
        }
      }
    }
    if (batch.length > 0) await this.send(batch);
  }

  async finish(): Promise<void> {
    await this.lastWrite;
    await this.log.manager.streams.purge(STREAM, { filter: GAP_SUBJECT });
  }

  /** Waits for the previous batch, and then starts to store this batch without waiting for it. */
  private async send(batch: Message[]): Promise<void> {
    await this.lastWrite;
    this.lastWrite = this.store(batch, this.position + 1);
    // The next `send`, or `finish`, throws the failure.
    this.lastWrite.catch(() => undefined);
    this.position += batch.length;
    // This lets the socket send the batch before the caller's work blocks the thread again.
    await setImmediate();
  }

  private async store(batch: Message[], firstPosition: number): Promise<void> {
    const result = await publishAtomically(this.log.nats, batch, TIMEOUT_MS);
    if (result === firstPosition) return;

    const problem = typeof result === 'object' ? result.description : 'NATS did not confirm a write';
    const lastPosition = firstPosition + batch.length - 1;
    const detail = `The restore stopped before position ${lastPosition}: ${problem}. Run it again to resume`;
    throw new WakelineError('unavailable', detail);
  }
}
