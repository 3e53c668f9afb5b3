import { JetStreamApiCodes } from '@nats-io/jetstream';
import { headers, nuid, type MsgHdrs, type NatsConnection } from '@nats-io/transport-node';
import { WakelineError } from '@wakeline/domain';

const MAX_GROUP = 256;
const CONFLICTS: number[] = [
  JetStreamApiCodes.StreamWrongLastSequence,
  JetStreamApiCodes.StreamWrongLastSequenceUnknown,
];

/** The message's position; or `conflict`; or `unclear`, when only a read can tell whether it was stored. */
export type Appended = number | 'conflict' | 'unclear';

interface Append {
  subject: string;
  body: Uint8Array;
  expected: number;
  resolve(result: Appended | Promise<Appended>): void;
}

interface Ack {
  seq?: number;
  count?: number;
  error?: { err_code: number; description: string };
}

/**
 * Conditional appends, with group commit. The server syncs its disk once for each message, or once for each atomic
 * batch. So appends that come while a write is under way go together in the next, and a lone one never waits.
 */
export class Appender {
  /** Set it only for a stream that takes atomic batches: any other would store a batch's messages one by one. */
  grouping = false;
  private readonly waiting: Append[] = [];
  private writing = false;

  constructor(
    private readonly nats: NatsConnection,
    private readonly timeoutMs: number,
  ) {}

  append(subject: string, body: Uint8Array, expected: number): Promise<Appended> {
    return new Promise((resolve) => {
      const append = { subject, body, expected, resolve };
      if (!this.grouping) return resolve(this.writeOne(append));
      this.waiting.push(append);
      if (!this.writing) void this.drain();
    });
  }

  private async drain(): Promise<void> {
    this.writing = true;
    while (this.waiting.length > 0) {
      const group = this.waiting.splice(0, MAX_GROUP);
      if (group.length > 1 && this.grouping && (await this.writeGroup(group))) continue;
      await Promise.allSettled(
        group.map((append) => {
          const result = this.writeOne(append);
          append.resolve(result);
          return result;
        }),
      );
    }
    this.writing = false;
  }

  private async writeOne(append: Append): Promise<Appended> {
    const ack = await this.send(append, headersOf(append));
    if (!ack?.error) return ack?.seq || 'unclear';
    if (CONFLICTS.includes(ack.error.err_code)) return 'conflict';
    throw new WakelineError('unavailable', `The log refused the event: ${ack.error.description}`, {
      reason: 'log_away',
    });
  }

  /** Returns false if the batch was refused. One conflict refuses all of it, so each append must then go alone. */
  private async writeGroup(group: Append[]): Promise<boolean> {
    const id = nuid.next();
    const sent = group.map((append, index) => {
      const fields = headersOf(append);
      fields.set('Nats-Batch-Id', id);
      fields.set('Nats-Batch-Sequence', String(index + 1));
      if (index < group.length - 1) return this.publish(append, fields);
      fields.set('Nats-Batch-Commit', '1');
      return this.send(append, fields);
    });
    const ack = await sent.at(-1);
    if (ack?.error) return false;
    // A batch is stored whole and in one piece, so its last position gives all the others.
    const first = ack?.seq && ack.count === group.length ? ack.seq - group.length + 1 : undefined;
    group.forEach((append, index) => append.resolve(first === undefined ? 'unclear' : first + index));
    return true;
  }

  private publish({ subject, body }: Append, headers: MsgHdrs): undefined {
    if (!this.nats.isClosed()) this.nats.publish(subject, body, { headers });
  }

  private send({ subject, body }: Append, headers: MsgHdrs): Promise<Ack | undefined> {
    const reply = this.nats.request(subject, body, { headers, timeout: this.timeoutMs });
    return reply.then((message) => message.json<Ack>()).catch(() => undefined);
  }
}

function headersOf({ expected }: Append): MsgHdrs {
  const fields = headers();
  fields.set('Nats-Expected-Last-Subject-Sequence', String(expected));
  return fields;
}
