import { MsgHdrsImpl, nuid, type NatsConnection } from '@nats-io/transport-node';
import { WakelineError } from '@wakeline/domain';
import { CONFLICT_CODES, FULL_CODES, storeFull } from './errors.js';

const MAX_GROUP = 256;
/** JetStream takes the whole of a batch that passes its limit, and that must not use up the reserve. */
const MAX_GROUP_BYTES = 512 * 1024;
/** A single server stages each batch in files of its own, which costs about as much as this many appends. */
const MIN_GROUP = 10;
const EXPECTED = 'Nats-Expected-Last-Subject-Sequence';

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
      const group = this.takeGroup();
      const worthIt = group.length >= MIN_GROUP || (group.length > 1 && group.some(({ more }) => more.length > 0));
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

  private takeGroup(): Append[] {
    let taken = 0;
    let messages = 0;
    let bytes = 0;
    for (const { body, more } of this.waiting) {
      bytes += more.reduce((sum, { length }) => sum + length, body.length);
      if (taken > 0 && (messages >= MAX_GROUP || bytes > MAX_GROUP_BYTES)) break;
      messages += 1 + more.length;
      taken++;
    }
    return this.waiting.splice(0, taken);
  }

  private async writeAlone(append: Append): Promise<Appended> {
    if (append.more.length > 0) return this.writeBatch([append]);
    const ack = await this.send(append.subject, append.body, { [EXPECTED]: [String(append.expected)] });
    if (!ack?.error) return ack?.seq || 'unclear';
    if (CONFLICT_CODES.includes(ack.error.err_code)) return 'conflict';
    if (FULL_CODES.includes(ack.error.err_code)) throw storeFull();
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
