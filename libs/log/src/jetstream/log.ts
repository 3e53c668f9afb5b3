import { JetStreamApiCodes, JetStreamApiError, jetstreamManager } from '@nats-io/jetstream';
import type { JetStreamClient, JetStreamManager, MsgRequest } from '@nats-io/jetstream';
import type { NatsConnection } from '@nats-io/transport-node';
import { LIMITS, LIVE, LOG } from '@wakeline/domain';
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

export const STREAM = 'WAKELINE';
const TIMEOUT_MS = 3000;
const READS_AT_ONCE = 32;

/**
 * The stream. Every read here is answered by its leader, and none makes a consumer.
 * It emits `log-may-be-replaced` when the stream may no longer be the one that was being read.
 */
export class Log extends EventStore {
  readonly js: JetStreamClient;
  private readonly appender: Appender;
  private readonly gathering = new Map<string | undefined, Promise<Entry | undefined>>();
  private readonly reads = new Semaphore(READS_AT_ONCE);
  private readonly quorum = new Quorum(() => this.manager.streams.info(STREAM));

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

  /** Makes the stream unless it exists. The settings of an existing one are its operator's to change. */
  async create(replicas: number): Promise<void> {
    const { config } = await this.manager.streams.info(STREAM).catch((error: unknown) => {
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

  /** In a cluster, whether we are on the side that has most of the log's nodes. */
  get withMajority(): boolean {
    return !this.nats.info?.cluster || this.quorum.holds();
  }

  async append(subject: string, bodies: readonly Uint8Array[], expected: number): Promise<Appended> {
    this.assertEventCount(bodies);
    return this.appender.append(subject, bodies, expected);
  }

  at(position: number): Promise<Entry | undefined> {
    return this.read({ seq: position });
  }

  after(position: number, filter = '>'): Promise<Entry | undefined> {
    return this.inTurn(() => this.read({ seq: position + 1, next_by_subj: filter } as MsgRequest));
  }

  /** Those who ask in the same moment share one read, which begins after all of them have asked. */
  last(subject?: string): Promise<Entry | undefined> {
    let shared = this.gathering.get(subject);
    if (shared) return shared;
    shared = new Promise((resolve) => process.nextTick(resolve)).then(() => {
      this.gathering.delete(subject);
      return this.readLast(subject);
    });
    this.gathering.set(subject, shared);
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

  /** The ids of all entities of a kind, at once: it is for kinds that have few. */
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

  /** For one read of many. NATS drops a connection that has too much waiting for it, and each answer may be 512 KiB. */
  inTurn<T>(read: () => Promise<T>): Promise<T> {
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
