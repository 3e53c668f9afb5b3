import { headers, nuid, type MsgHdrs } from '@nats-io/transport-node';
import { messageOf, WakelineError } from '@wakeline/domain';
import { GAP_SUBJECT, type Entry } from '../entry.js';
import { STREAM, type Log } from './log.js';

/** The most that a server takes in one atomic batch. */
const BATCH = 1000;
const TIMEOUT_MS = 60_000;
const PLACEHOLDER = { subject: GAP_SUBJECT, body: new Uint8Array() };

type Message = Pick<Entry, 'subject' | 'body'>;

/**
 * Writes entries at their own positions, for a restore. Each write names the position that the stream must be at,
 * so nothing else can come between. A position with no entry gets a placeholder, which `finish` takes out again.
 */
export class Rewriter {
  private writing: Promise<unknown> | undefined;

  constructor(
    private readonly log: Log,
    /** The stream's last sequence. */
    public position: number,
  ) {}

  /** Resolves once all but the last group is stored, so that the caller prepares more while the server works. */
  async write(entries: readonly Entry[]): Promise<void> {
    let group: Message[] = [];
    for (const entry of entries) {
      while (this.position + group.length < entry.position) {
        if (group.push(this.position + group.length + 1 === entry.position ? entry : PLACEHOLDER) < BATCH) continue;
        await this.send(group);
        group = [];
      }
    }
    if (group.length > 0) await this.send(group);
  }

  async finish(): Promise<void> {
    await this.writing;
    await this.log.manager.streams.purge(STREAM, { filter: GAP_SUBJECT });
  }

  private async send(group: Message[]): Promise<void> {
    await this.writing;
    const after = this.position;
    this.position += group.length;
    const batch = nuid.next();
    const acks = group.map((message, index) => {
      const fields = headers();
      if (index === 0) fields.set('Nats-Expected-Last-Sequence', String(after + index));
      fields.set('Nats-Batch-Id', batch);
      fields.set('Nats-Batch-Sequence', String(index + 1));
      if (index < group.length - 1) return this.log.nats.publish(message.subject, message.body, { headers: fields });
      fields.set('Nats-Batch-Commit', '1');
      return this.request(message, fields, this.position);
    });
    (this.writing = Promise.all(acks.filter((ack) => ack !== undefined))).catch(() => undefined);
    // Lets the socket take the group before the caller goes back to work.
    await new Promise(setImmediate);
  }

  private async request({ subject, body }: Message, fields: MsgHdrs, position: number): Promise<void> {
    let why: string;
    try {
      const reply = await this.log.nats.request(subject, body, { headers: fields, timeout: TIMEOUT_MS });
      const { seq, error } = reply.json<{ seq?: number; error?: { description: string } }>();
      if (seq === position && !error) return;
      why = error?.description ?? `it was stored at ${seq}`;
    } catch (error) {
      why = messageOf(error);
    }
    throw new WakelineError(
      'unavailable',
      `The restore stopped before position ${position}: ${why}. Run it again to go on`,
    );
  }
}
