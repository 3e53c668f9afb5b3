import { EventEmitter } from 'node:events';
import { JetStreamApiCodes, JetStreamApiError, jetstreamManager } from '@nats-io/jetstream';
import type { JetStreamClient, JetStreamManager, MsgRequest } from '@nats-io/jetstream';
import type { NatsConnection } from '@nats-io/transport-node';
import { LIMITS, LIVE, LOG, messageOf, WakelineError } from '@wakeline/domain';
import type { Entry } from './entry.js';

export const STREAM = 'WAKELINE';
const TIMEOUT_MS = 3000;
const CONFLICTS: number[] = [
  JetStreamApiCodes.StreamWrongLastSequence,
  JetStreamApiCodes.StreamWrongLastSequenceUnknown,
];

/**
 * The stream. Every read here is answered by its leader, and none makes a consumer.
 * It emits `doubt` when the stream may no longer be the one that was being read.
 */
export class Log extends EventEmitter<{ doubt: [] }> {
  readonly js: JetStreamClient;

  private constructor(
    readonly nats: NatsConnection,
    readonly manager: JetStreamManager,
  ) {
    super();
    this.js = manager.jetstream();
    this.setMaxListeners(0);
    nats.subscribe(`$JS.EVENT.ADVISORY.STREAM.*.${STREAM}`, { callback: () => void this.emit('doubt') });
    void (async (): Promise<void> => {
      for await (const { type } of nats.status()) if (type === 'reconnect') this.emit('doubt');
    })();
  }

  static async open(nats: NatsConnection): Promise<Log> {
    return new Log(nats, await jetstreamManager(nats, { checkAPI: false, timeout: TIMEOUT_MS }));
  }

  /** Makes the stream unless it exists. The settings of an existing one are its operator's to change. */
  async create(replicas: number): Promise<void> {
    try {
      await this.manager.streams.info(STREAM);
    } catch (error) {
      if (!(error instanceof JetStreamApiError) || error.code !== JetStreamApiCodes.StreamNotFound) throw error;
      await this.manager.streams.add({
        name: STREAM,
        subjects: [`${LOG}>`],
        storage: 'file',
        num_replicas: replicas,
        max_msg_size: LIMITS.messageBytes,
        republish: { src: `${LOG}>`, dest: `${LIVE}>` },
      });
    }
  }

  /**
   * Appends if the subject's last message is still at `expected`, which is 0 for a new entity.
   * After `unclear`, the message may or may not be stored: only a read can tell.
   */
  async append(subject: string, body: Uint8Array, expected: number): Promise<number | 'conflict' | 'unclear'> {
    try {
      const { seq } = await this.js.publish(subject, body, { expect: { lastSubjectSequence: expected } });
      return seq > 0 ? seq : 'unclear';
    } catch (error) {
      if (!(error instanceof JetStreamApiError)) return 'unclear';
      if (CONFLICTS.includes(error.code)) return 'conflict';
      throw unavailable(error);
    }
  }

  at(position: number): Promise<Entry | undefined> {
    return this.read({ seq: position });
  }

  last(subject = `${LOG}>`): Promise<Entry | undefined> {
    return this.read({ last_by_subj: subject });
  }

  /** One subject's entries after a position, up to the last, or as far as `until`. */
  async *walk(subject: string, after: number, until = Infinity): AsyncGenerator<Entry> {
    for (let position = after; position < until;) {
      const entry = await this.read({ seq: position + 1, next_by_subj: subject } as MsgRequest);
      if (!entry) return;
      yield entry;
      position = entry.position;
    }
  }

  private async read(request: MsgRequest): Promise<Entry | undefined> {
    try {
      const message = await this.manager.streams.getMessage(STREAM, request);
      return message ? { position: message.seq, subject: message.subject, body: message.data } : undefined;
    } catch (error) {
      throw unavailable(error);
    }
  }
}

function unavailable(cause: unknown): WakelineError {
  return new WakelineError('unavailable', `The log is not available: ${messageOf(cause)}`, {
    cause,
    reason: 'log_away',
  });
}
