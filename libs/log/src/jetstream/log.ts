import { JetStreamApiCodes, JetStreamApiError, jetstreamManager } from '@nats-io/jetstream';
import type { JetStreamClient, JetStreamManager, MsgRequest, StreamInfo } from '@nats-io/jetstream';
import type { NatsConnection } from '@nats-io/transport-node';
import { isError, LIMITS, LIVE, LOG } from '@wakeline/domain';
import { Semaphore } from 'async-mutex';
import { EventStore, type Appended, type FollowOptions } from '../event-store.js';
import { Appender } from './appender.js';
import { consume } from './consumer.js';
import { eraseMessage } from './erase-message.js';
import { entityOf, type Entry } from '../entry.js';
import { logAway } from '../errors.js';
import { Quorum } from './quorum.js';
import { relayedReader } from './relay/relayed-reader.js';
import { JETSTREAM_API } from './relay/subjects.js';
import { spendReserve } from './reserve.js';
import { assertSupportedNats } from './server-version.js';
import { STREAM } from './stream.js';
import { remainderOfTornAppend } from './torn-append.js';

const TIMEOUT_MS = 3000;
const MAX_CONCURRENT_READS = 32;

/** The stream's settings, its size and its copies. */
export type LogInfo = Pick<StreamInfo, 'config' | 'state' | 'cluster'>;

/**
 * The stream. Every read here is answered by its leader, and none makes a consumer.
 * It emits `log-may-be-replaced` when the stream may no longer be the one that was being read.
 */
export class Log extends EventStore {
  readonly js: JetStreamClient;
  private readonly appender: Appender;
  private readonly sharedReads = new Map<string | undefined, Promise<Entry | undefined>>();
  private readonly reads = new Semaphore(MAX_CONCURRENT_READS);
  private readonly quorum = new Quorum(() => this.info());

  private constructor(
    readonly nats: NatsConnection,
    readonly manager: JetStreamManager,
    /** The connection's own, under which alone it may be allowed to subscribe to replies. */
    readonly inboxPrefix: string | undefined,
    /** Where JetStream's requests go: to its own API, or to the relay in lifecycle. */
    readonly apiPrefix: string,
  ) {
    super();
    this.js = manager.jetstream();
    this.appender = new Appender(nats, TIMEOUT_MS);
    this.on('log-may-be-replaced', () => this.quorum.forget());
    nats.subscribe(`$JS.EVENT.ADVISORY.STREAM.*.${STREAM}`, { callback: () => void this.emit('log-may-be-replaced') });
    void (async (): Promise<void> => {
      for await (const { type } of nats.status()) if (type === 'reconnect') this.emit('log-may-be-replaced');
    })();
  }

  static async open(nats: NatsConnection, inboxPrefix?: string): Promise<Log> {
    const reader = relayedReader(nats, inboxPrefix);
    const apiPrefix = reader?.apiPrefix ?? JETSTREAM_API;
    const manager = await jetstreamManager(reader?.nats ?? nats, { apiPrefix, checkAPI: false, timeout: TIMEOUT_MS });
    return new Log(nats, manager, inboxPrefix, apiPrefix);
  }

  /** Whether this user reads through the relay in lifecycle, and so can write no stream. */
  get isRelayed(): boolean {
    return this.apiPrefix !== JETSTREAM_API;
  }

  /**
   * Makes the stream unless it exists, and turns on atomic batches, which a stream from an older server lacks.
   * The other settings of an existing stream are its operator's to change.
   */
  async create(replicas: number): Promise<void> {
    assertSupportedNats(this.nats);
    const { config } = await this.info().catch((error: unknown) => {
      if (!(error instanceof JetStreamApiError) || error.code !== JetStreamApiCodes.StreamNotFound) throw error;
      return this.manager.streams.add({
        name: STREAM,
        subjects: [`${LOG}>`],
        storage: 'file',
        num_replicas: replicas,
        max_msg_size: LIMITS.messageBytes,
        republish: { src: `${LOG}>`, dest: `${LIVE}>` },
        allow_atomic: true,
      });
    });
    if (!config.allow_atomic) await this.manager.streams.update(STREAM, { allow_atomic: true });
  }

  info(): Promise<LogInfo> {
    return this.manager.streams.info(STREAM);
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

  /** In a cluster, whether we are on the side that has most of the log's nodes. */
  get withMajority(): boolean {
    return !this.nats.info?.cluster || this.quorum.holds();
  }

  async append(subject: string, bodies: readonly Uint8Array[], expected: number): Promise<Appended> {
    this.assertEventCount(bodies);
    // The connection may have moved to an older server since `create`.
    assertSupportedNats(this.nats);
    const appending = this.appender.append(subject, bodies, expected);
    if (bodies.length === 1) return appending;
    const mayBeTorn = await appending.then(
      (result) => result === 'unclear',
      (error: unknown) => isError(error, 'store_full'),
    );
    const wasTorn = mayBeTorn && (await this.finishIfTorn(subject, bodies, expected));
    // Other appends may have come between the two parts, so the caller must read where its events are.
    return wasTorn ? 'unclear' : appending;
  }

  /** Stores the rest of an append that a full store cut short, in the room of the reserve. */
  private async finishIfTorn(subject: string, bodies: readonly Uint8Array[], expected: number): Promise<boolean> {
    // If the log can't be read, the caller gets the append's own result, which already says that something failed.
    const remainder = await remainderOfTornAppend(this, subject, bodies, expected).catch(() => undefined);
    if (!remainder) return false;
    await spendReserve(this);
    await this.append(subject, remainder.bodies, remainder.expected);
    return true;
  }

  at(position: number): Promise<Entry | undefined> {
    return this.read({ seq: position });
  }

  after(position: number, filter = '>'): Promise<Entry | undefined> {
    return this.throttled(() => this.read({ seq: position + 1, next_by_subj: filter } as MsgRequest));
  }

  /** Callers in the same tick share one read, which begins after all of those callers have asked. */
  last(subject?: string): Promise<Entry | undefined> {
    let shared = this.sharedReads.get(subject);
    if (shared) return shared;
    shared = new Promise((resolve) => process.nextTick(resolve)).then(() => {
      this.sharedReads.delete(subject);
      return this.readLast(subject);
    });
    this.sharedReads.set(subject, shared);
    return shared;
  }

  private async readLast(subject?: string): Promise<Entry | undefined> {
    // Any other wildcard costs the server a look at every subject. But this one finds nothing once the last is deleted.
    const found = await this.read({ last_by_subj: subject ?? '>' });
    if (found || subject !== undefined) return found;
    return (await this.read({ last_by_subj: `${LOG}>` })) ?? this.searchLast();
  }

  /** If the last message is damaged, NATS answers as it does for an empty log. This finds the last that can be read. */
  private async searchLast(): Promise<Entry | undefined> {
    let last = await this.after(0);
    for (let step = 1; last && step >= 1;) {
      const later = await this.after(last.position + step - 1);
      last = later ?? last;
      step = later ? step * 2 : step / 2;
    }
    return last;
  }

  async idsOf(kind: string): Promise<string[]> {
    const prefix = `${LOG}${kind}.`;
    const { state } = await this.manager.streams.info(STREAM, { subjects_filter: `${prefix}*` }).catch((error) => {
      throw logAway(error);
    });
    return Object.keys(state.subjects ?? {}).flatMap((subject) => entityOf(subject)?.id ?? []);
  }

  follow(filter: string, after: number, signal?: AbortSignal, options?: FollowOptions): AsyncGenerator<Entry[]> {
    return consume(this, filter, after, signal, options);
  }

  erase(position: number, signal?: AbortSignal): Promise<void> {
    return eraseMessage(this, STREAM, position, signal);
  }

  async remove(position: number): Promise<void> {
    if (await this.at(position)) await this.manager.streams.deleteMessage(STREAM, position, true);
  }

  /** Limits how many reads run at once. NATS drops a connection that has too much waiting for it, and each answer may be 512 KiB. */
  throttled<T>(read: () => Promise<T>): Promise<T> {
    return this.reads.runExclusive(read);
  }

  private async read(request: MsgRequest): Promise<Entry | undefined> {
    try {
      if (!this.withMajority) await this.quorum.confirm();
      const message = await this.manager.streams.getMessage(STREAM, request);
      return message ? { position: message.seq, subject: message.subject, body: message.data } : undefined;
    } catch (error) {
      throw logAway(error);
    }
  }
}
