import { JetStreamApiCodes } from '@nats-io/jetstream';
import { MsgHdrsImpl, nuid, type NatsConnection } from '@nats-io/transport-node';
import { WakelineError } from '@wakeline/domain';

const MAX_GROUP = 256;
/** A single server stages each batch in files of its own, which costs about as much as this many appends. */
const MIN_GROUP = 10;
const EXPECTED = 'Nats-Expected-Last-Subject-Sequence';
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
  more: readonly Uint8Array[];
  resolve(result: Appended | Promise<Appended>): void;
}

type Fields = Record<string, string[]>;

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

  append(subject: string, body: Uint8Array, expected: number, more: readonly Uint8Array[] = []): Promise<Appended> {
    return new Promise((resolve) => {
      const append = { subject, body, expected, more, resolve };
      if (!this.grouping) return resolve(this.writeAlone(append));
      this.waiting.push(append);
      if (!this.writing) void this.drain();
    });
  }

  private async drain(): Promise<void> {
    this.writing = true;
    while (this.waiting.length > 0) {
      let [taken, messages] = [0, 0];
      for (; messages < MAX_GROUP && taken < this.waiting.length; taken++)
        messages += 1 + (this.waiting[taken]?.more.length ?? 0);
      const group = this.waiting.splice(0, taken);
      const worthIt = taken > 1 && (taken >= MIN_GROUP || messages > taken);
      const first = worthIt ? await this.writeBatch(group) : 'conflict';
      let offset = 0;
      const results = group.map((append) => {
        const result = first === 'conflict' ? this.writeAlone(append) : first === 'unclear' ? first : first + offset;
        offset += 1 + append.more.length;
        append.resolve(result);
        return result;
      });
      if (first === 'conflict') await Promise.allSettled(results as Promise<Appended>[]);
    }
    this.writing = false;
  }

  private async writeAlone(append: Append): Promise<Appended> {
    if (append.more.length > 0) return this.writeBatch([append]);
    const ack = await this.send(append.subject, append.body, { [EXPECTED]: [String(append.expected)] });
    if (!ack?.error) return ack?.seq || 'unclear';
    if (CONFLICTS.includes(ack.error.err_code)) return 'conflict';
    throw new WakelineError('unavailable', `The log refused the event: ${ack.error.description}`, {
      reason: 'log_away',
    });
  }

  /** Gives its first position. Any refusal counts as a conflict, and is of all of it. */
  private async writeBatch(group: Append[]): Promise<Appended> {
    if (!this.grouping) return 'conflict';
    const id = [nuid.next()];
    const count = group.reduce((sum, { more }) => sum + 1 + more.length, 0);
    let [sent, ack] = [0, undefined as Ack | undefined];
    for (const { subject, body, expected, more } of group) {
      // Only a subject's first message in a batch may have a condition. The others stand or fall with it.
      for (const [index, bytes] of [body, ...more].entries()) {
        const fields: Fields = { 'Nats-Batch-Id': id, 'Nats-Batch-Sequence': [String(++sent)] };
        if (index === 0) fields[EXPECTED] = [String(expected)];
        if (sent === count) ack = await this.send(subject, bytes, { ...fields, 'Nats-Batch-Commit': ['1'] });
        else if (!this.nats.isClosed()) this.nats.publish(subject, bytes, { headers: MsgHdrsImpl.fromRecord(fields) });
      }
    }
    if (ack?.error) return 'conflict';
    // A batch is stored whole and in one piece, so its last position gives all the others.
    return ack?.seq && ack.count === count ? ack.seq - count + 1 : 'unclear';
  }

  private send(subject: string, body: Uint8Array, fields: Fields): Promise<Ack | undefined> {
    const reply = this.nats.request(subject, body, {
      headers: MsgHdrsImpl.fromRecord(fields),
      timeout: this.timeoutMs,
    });
    return reply.then((message) => message.json<Ack>()).catch(() => undefined);
  }
}
