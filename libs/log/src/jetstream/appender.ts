import type { NatsConnection } from '@nats-io/transport-node';
import { appendRefusedError, CONFLICT_CODES, FULL_CODES, storeFull } from '../errors.js';
import type { Appended } from '../event-store.js';
import { EXPECTED_SUBJECT_SEQUENCE, publishAtomically, type Message } from './publish.js';

const MAX_GROUP_MESSAGES = 256;
/** A cluster stores the whole of a batch that passes its storage limit, and that batch must not use up the reserve. */
const MAX_GROUP_BYTES = 512 * 1024;
/**
 * Smaller groups are sent singly: a single server stages each batch in files of its own, which costs about as much as
 * this many appends.
 */
const MIN_GROUP_APPENDS = 10;

interface PendingAppend {
  messages: Message[];
  resolve(result: Appended): void;
  reject(error: Error): void;
}

/**
 * Appends to a JetStream stream on the condition that the subject has not changed, with group commit. Appends that
 * arrive during a write go into the next write together, where they share one sync of the server's disk. An append that
 * arrives alone never waits.
 */
export class Appender {
  private readonly pending: PendingAppend[] = [];
  private isWriting = false;

  constructor(
    private readonly nats: NatsConnection,
    private readonly timeoutMs: number,
  ) {}

  append(subject: string, bodies: readonly Uint8Array[], expected: number): Promise<Appended> {
    // Only a subject's first message in a batch may have a condition. The later messages are stored only with the
    // first.
    const condition = { [EXPECTED_SUBJECT_SEQUENCE]: [String(expected)] };
    const messages = bodies.map((body, index) => ({ subject, body, headers: index === 0 ? condition : undefined }));
    return new Promise((resolve, reject) => {
      this.pending.push({ messages, resolve, reject });
      if (!this.isWriting) void this.writePending();
    });
  }

  private async writePending(): Promise<void> {
    this.isWriting = true;
    while (this.pending.length > 0) {
      const group = this.takeGroup();
      const isSettled = isWorthOneBatch(group) && (await this.writeTogether(group));
      if (!isSettled) await Promise.all(group.map((append) => this.writeAlone(append)));
    }
    this.isWriting = false;
  }

  /** Takes as many whole appends from the queue as fit in one batch, and always at least one. */
  private takeGroup(): PendingAppend[] {
    let appendCount = 0;
    let messageCount = 0;
    let bytes = 0;
    for (const { messages } of this.pending) {
      messageCount += messages.length;
      for (const { body } of messages) bytes += body.length;
      if (appendCount > 0 && (messageCount > MAX_GROUP_MESSAGES || bytes > MAX_GROUP_BYTES)) break;
      appendCount++;
    }
    return this.pending.splice(0, appendCount);
  }

  /**
   * Writes a group as one batch, and settles its appends. It returns false if the batch was refused, and the appends
   * must be sent singly: one stale append is enough for a refusal, and the refusal doesn't say which append it was.
   */
  private async writeTogether(group: PendingAppend[]): Promise<boolean> {
    const messages = group.flatMap((append) => append.messages);
    const result = await publishAtomically(this.nats, messages, this.timeoutMs);
    if (typeof result === 'object') {
      if (!FULL_CODES.includes(result.code)) return false;
      for (const append of group) append.reject(storeFull());
      return true;
    }

    let offset = 0;
    for (const append of group) {
      append.resolve(result === 'unclear' ? result : result + offset);
      offset += append.messages.length;
    }
    return true;
  }

  private async writeAlone(append: PendingAppend): Promise<void> {
    const result = await publishAtomically(this.nats, append.messages, this.timeoutMs);
    if (typeof result !== 'object') append.resolve(result);
    else if (CONFLICT_CODES.includes(result.code)) append.resolve('conflict');
    else if (FULL_CODES.includes(result.code)) append.reject(storeFull());
    else append.reject(appendRefusedError(result.description));
  }
}

/** An append of several events needs a batch in any case, so the other appends join that batch at no cost. */
function isWorthOneBatch(group: PendingAppend[]): boolean {
  if (group.length >= MIN_GROUP_APPENDS) return true;
  return group.length > 1 && group.some(({ messages }) => messages.length > 1);
}
