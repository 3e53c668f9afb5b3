import { jetstreamManager } from '@nats-io/jetstream';
import type { JetStreamClient, JetStreamManager, MsgRequest, StreamInfo } from '@nats-io/jetstream';
import type { NatsConnection } from '@nats-io/transport-node';
import { isError, LIMITS, LIVE_EVENT_SUBJECT_PREFIX, LOG_SUBJECT_PREFIX } from '@wakeline/domain';
import { Semaphore } from 'async-mutex';
import { EventStore, type AppendResult, type FollowOptions } from '../event-store.js';
import { Appender } from './appender.js';
import { consume } from './consumer.js';
import { eraseMessage } from './erase-message.js';
import { entityOf, type Entry } from '../entry.js';
import { isMissingStream, logUnavailableError } from '../errors.js';
import { Quorum } from './quorum.js';
import { relayedReaderOf } from './relay/relayed-reader.js';
import { JETSTREAM_API } from './relay/subjects.js';
import { spendReserve } from './reserve.js';
import { assertSupportedNats } from './server-version.js';
import { LOG_STREAM } from './stream.js';
import { remainderOfTornAppend } from './torn-append.js';

const TIMEOUT_MS = 3000;
const MAX_CONCURRENT_READS = 32;

/** The stream's settings, its size and its copies. */
export type LogInfo = Pick<StreamInfo, 'config' | 'state' | 'cluster'>;

/**
 * The event store on NATS JetStream: one stream, with a subject for each entity. It also gives the other JetStream
 * stores their connection. Each read of one entry is answered by the stream's leader, and only `follow` creates a
 * consumer.
 *
 * It emits `log-may-be-replaced` after a reconnection or a change to the stream, when the stream may no longer be the
 * one that was being read.
 */
export class Log extends EventStore {
  readonly js: JetStreamClient;
  private readonly appender: Appender;
  /** The reads of `last` that have not begun yet, by their filter. */
  private readonly sharedReads = new Map<string | undefined, Promise<Entry | undefined>>();
  private readonly reads = new Semaphore(MAX_CONCURRENT_READS);
  private readonly quorum = new Quorum(() => this.info());

  private constructor(
    readonly nats: NatsConnection,
    readonly manager: JetStreamManager,
    /** The prefix of this connection's reply subjects. NATS's permissions may allow it no other. */
    readonly inboxPrefix: string | undefined,
    /** Where JetStream's requests go: to its own API, or to the relay in lifecycle. */
    readonly apiPrefix: string,
  ) {
    super();
    this.js = manager.jetstream();
    this.appender = new Appender(nats, TIMEOUT_MS);
    this.on('log-may-be-replaced', () => this.quorum.forget());
    // JetStream announces each creation, update and deletion of the stream.
    nats.subscribe(`$JS.EVENT.ADVISORY.STREAM.*.${LOG_STREAM}`, {
      callback: () => void this.emit('log-may-be-replaced'),
    });
    void this.watchReconnections();
  }

  static async open(nats: NatsConnection, inboxPrefix?: string): Promise<Log> {
    const reader = relayedReaderOf(nats, inboxPrefix);
    const apiPrefix = reader?.apiPrefix ?? JETSTREAM_API;
    const manager = await jetstreamManager(reader?.nats ?? nats, { apiPrefix, checkAPI: false, timeout: TIMEOUT_MS });
    return new Log(nats, manager, inboxPrefix, apiPrefix);
  }

  private async watchReconnections(): Promise<void> {
    for await (const { type } of this.nats.status()) {
      if (type === 'reconnect') this.emit('log-may-be-replaced');
    }
  }

  /** Whether this user reads through the relay in lifecycle, and so can write no stream. */
  get isRelayed(): boolean {
    return this.apiPrefix !== JETSTREAM_API;
  }

  /**
   * Creates the stream unless it exists, and turns on atomic batches, which a stream from an older server lacks.
   * The other settings of an existing stream are its operator's to change.
   */
  async create(replicas: number): Promise<void> {
    assertSupportedNats(this.nats);
    const { config } = await this.info().catch((error: unknown) => {
      if (!isMissingStream(error)) throw error;
      return this.manager.streams.add({
        name: LOG_STREAM,
        subjects: [`${LOG_SUBJECT_PREFIX}>`],
        storage: 'file',
        num_replicas: replicas,
        max_msg_size: LIMITS.messageBytes,
        // NATS also publishes each stored event on a live subject, which a reader can subscribe to with no consumer.
        republish: { src: `${LOG_SUBJECT_PREFIX}>`, dest: `${LIVE_EVENT_SUBJECT_PREFIX}>` },
        allow_atomic: true,
      });
    });
    if (!config.allow_atomic) await this.manager.streams.update(LOG_STREAM, { allow_atomic: true });
  }

  info(): Promise<LogInfo> {
    return this.manager.streams.info(LOG_STREAM);
  }

  /** The last position that was ever written. Unlike `end`, it counts an entry that has since been erased or lost. */
  async lastWritten(): Promise<number> {
    const { state } = await this.info();
    return state.last_seq;
  }

  /** The bytes on disk of all streams: the log, blobs, snapshots and the reserve. */
  async storedBytes(): Promise<number> {
    const { storage } = await this.manager.getAccountInfo();
    return storage;
  }

  /**
   * Whether the leader that answers us is in contact with a majority of the log's nodes. It is always so outside a
   * cluster.
   */
  get hasMajority(): boolean {
    return !this.nats.info?.cluster || this.quorum.isLeaderTrusted();
  }

  async append(subject: string, bodies: readonly Uint8Array[], expected: number): Promise<AppendResult> {
    this.assertEventCount(bodies);
    // The connection may have moved to an older server since `create`.
    assertSupportedNats(this.nats);

    const appending = this.appender.append(subject, bodies, expected);
    if (bodies.length === 1) return appending;

    // A store that fills up may keep only the first events of a batch. See `torn-append.ts`.
    const mayBeTorn = await appending.then(
      (result) => result === 'unclear',
      (error: unknown) => isError(error, 'store_full'),
    );
    const wasTorn = mayBeTorn && (await this.finishIfTorn(subject, bodies, expected));
    // Other appends may have come between the two parts, so the caller must read where its events are.
    return wasTorn ? 'unclear' : appending;
  }

  /** If a full store kept only the first events of an append, frees the reserve, stores the rest, and returns true. */
  private async finishIfTorn(subject: string, bodies: readonly Uint8Array[], expected: number): Promise<boolean> {
    // If the log can't be read, the caller gets the append's own result, which already says that something failed.
    const remainder = await remainderOfTornAppend(this, subject, bodies, expected).catch(() => undefined);
    if (!remainder) return false;
    await spendReserve(this);
    await this.append(subject, remainder.bodies, remainder.expected);
    return true;
  }

  at(position: number): Promise<Entry | undefined> {
    return this.throttleRead(() => this.read({ seq: position }));
  }

  after(position: number, filter?: string): Promise<Entry | undefined> {
    return this.throttleRead(() => this.readAfter(position, filter));
  }

  private readAfter(position: number, filter = '>'): Promise<Entry | undefined> {
    return this.read({ seq: position + 1, next_by_subj: filter } as MsgRequest);
  }

  /**
   * Callers share a read that has not begun yet, so its answer is stale for none of them. A read waits for the end of
   * the tick, and then for its turn.
   */
  last(filter?: string): Promise<Entry | undefined> {
    const waitingRead = this.sharedReads.get(filter);
    if (waitingRead) return waitingRead;

    const begin = (): Promise<Entry | undefined> => {
      this.sharedReads.delete(filter);
      return this.readLast(filter);
    };
    const endOfTick = new Promise((resolve) => process.nextTick(resolve));
    const read = endOfTick.then(() => this.throttleRead(begin));
    this.sharedReads.set(filter, read);
    return read;
  }

  private async readLast(filter?: string): Promise<Entry | undefined> {
    // For the whole log, `>` is the fast way, since any other wildcard makes the server look at every subject.
    const last = await this.read({ last_by_subj: filter ?? '>' });
    if (last || filter !== undefined) return last;

    // But `>` finds nothing once the stream's last message has been deleted.
    const lastRemaining = await this.read({ last_by_subj: `${LOG_SUBJECT_PREFIX}>` });
    return lastRemaining ?? this.searchLastReadable();
  }

  /**
   * If the last message is damaged, NATS answers as it does for an empty log. This finds the last readable entry by a
   * search whose step doubles while it finds later entries, and halves when it finds none.
   */
  private async searchLastReadable(): Promise<Entry | undefined> {
    // This runs within the turn of a `last`. It must not wait for a second turn, which might never come.
    let last = await this.readAfter(0);
    let step = 1;
    while (last && step >= 1) {
      const later = await this.readAfter(last.position + step - 1);
      last = later ?? last;
      step = later ? step * 2 : step / 2;
    }
    return last;
  }

  async idsOf(kind: string): Promise<string[]> {
    const prefix = `${LOG_SUBJECT_PREFIX}${kind}.`;
    const { state } = await this.manager.streams.info(LOG_STREAM, { subjects_filter: `${prefix}*` }).catch((error) => {
      throw logUnavailableError(error);
    });
    return Object.keys(state.subjects ?? {}).flatMap((subject) => entityOf(subject)?.id ?? []);
  }

  follow(filter: string, after: number, signal?: AbortSignal, options?: FollowOptions): AsyncGenerator<Entry[]> {
    return consume(this, filter, after, signal, options);
  }

  erase(position: number, signal?: AbortSignal): Promise<void> {
    return eraseMessage(this, LOG_STREAM, position, signal);
  }

  async remove(position: number): Promise<void> {
    if (await this.at(position)) await this.manager.streams.deleteMessage(LOG_STREAM, position, true);
  }

  async purge(subject: string, before: number): Promise<void> {
    // To NATS, a sequence of 0 means no limit.
    if (before > 1) await this.manager.streams.purge(LOG_STREAM, { filter: subject, seq: before });
  }

  /**
   * Limits how many reads run at once. Each answer may be 512 KiB, and NATS drops a connection that has too much data
   * waiting for it.
   */
  throttleRead<T>(read: () => Promise<T>): Promise<T> {
    return this.reads.runExclusive(read);
  }

  private async read(request: MsgRequest): Promise<Entry | undefined> {
    try {
      if (!this.hasMajority) await this.quorum.confirm();
      const message = await this.manager.streams.getMessage(LOG_STREAM, request);
      return message ? { position: message.seq, subject: message.subject, body: message.data } : undefined;
    } catch (error) {
      throw logUnavailableError(error);
    }
  }
}
