import { readFileSync } from 'node:fs';
import { connect, credsAuthenticator, headers, nuid, type NatsConnection } from '@nats-io/transport-node';
import {
  checkMessageSize,
  commandSubject,
  LIVE_EVENT_SUBJECT_PREFIX,
  messageOf,
  natsOptions,
  querySubject,
} from '@wakeline/domain';
import { parseNatsReply, CloudEvent, isError, SENT_HEADER, formatSentHeader, WakelineError } from '@wakeline/domain';
import type { HistoryItem, Kind, NatsAccess, Page, QueryEntry } from '@wakeline/domain';
import { abortable, Wakeup } from '../waiting.js';
import { FOLLOW_RECHECK_INTERVAL_MS } from './transport.js';
import type { FollowFilter, FollowState, GetAuthorizationHeaders, Transport, TransportRequest } from './transport.js';

const REQUEST_TIMEOUT_MS = 10_000;
/**
 * A frozen node accepts a connection and then sends nothing. Trying such a node must cost only a small part of a TTL.
 */
const CONNECT_TIMEOUT_MS = 2000;
/** How long the client stays with a node before a failed heartbeat makes it try another node. */
const MIN_TIME_ON_NODE_MS = 3000;
/** Live events are not filtered by role, so a NATS user may be forbidden to subscribe to them. Such a user polls. */
const FOLLOW_POLL_INTERVAL_MS = 1000;
/** The header in which a live event has its position in the log. */
const POSITION_HEADER = 'Nats-Sequence';

/** Carries a client's calls straight to Wakeline's services, as NATS requests. It connects at the first call. */
export class NatsTransport implements Transport {
  private readonly options: ReturnType<typeof natsOptions>;
  private connection: Promise<NatsConnection> | undefined;
  /** When the client connected to its present node. It is undefined while the client is reconnecting. */
  private connectedSinceMs: number | undefined;
  /** Names this client in each request's timestamp, by which Wakeline drops a command that arrives too late. */
  private readonly senderId = nuid.next();

  constructor(
    url: string,
    private readonly access: NatsAccess,
  ) {
    this.options = natsOptions(url, access);
  }

  command(kind: Kind, id: string, verb: string, request: TransportRequest): Promise<unknown> {
    const subject = commandSubject(kind.name, id, verb);
    return verb === 'heartbeat' ? this.sendHeartbeat(subject, request) : this.request(subject, request);
  }

  query(
    { kind, verb }: QueryEntry,
    input: Record<string, unknown>,
    request: Omit<TransportRequest, 'body'>,
  ): Promise<unknown> {
    return this.request(querySubject(kind, verb), { ...request, body: JSON.stringify(input) });
  }

  /** A subscription can miss live events. So the events come from queries, and a live event only says when to query. */
  async *follow(
    filter: FollowFilter,
    state: FollowState,
    getAuthorizationHeaders: GetAuthorizationHeaders,
    signal: AbortSignal,
  ): AsyncGenerator<HistoryItem> {
    const queryPage = async (paging: object): Promise<Page<HistoryItem>> =>
      this.queryEvents(filter, paging, { headers: await getAuthorizationHeaders(), signal });

    const wakeup = new Wakeup();
    let lastLivePosition = 0;
    // A `patient` caller would learn of a missed event in another way, so its stream needs no regular recheck.
    let maxWaitMs = state.patient ? Infinity : FOLLOW_RECHECK_INTERVAL_MS;
    const nats = await this.connect();
    const subscription = nats.subscribe(`${LIVE_EVENT_SUBJECT_PREFIX}${filter.kind ?? '*'}.${filter.id ?? '*'}`, {
      callback(error, message) {
        if (error) maxWaitMs = FOLLOW_POLL_INTERVAL_MS;
        else lastLivePosition = Number(message.headers?.get(POSITION_HEADER) ?? 0);
        wakeup.notify();
      },
    });

    try {
      if (state.after === undefined) {
        const newest = await queryPage({ newestFirst: true, limit: 1 });
        state.after = newest.items[0]?.position ?? 0;
      }

      while (!signal.aborted) {
        // With `minPosition`, the query waits until its view has the event that caused the wakeup.
        const minPosition = Math.max(lastLivePosition, state.after);
        const { items, next } = await queryPage({ after: state.after, minPosition });
        for (const item of items) {
          state.after = item.position;
          yield item;
        }
        if (next === null) await wakeup.wait(maxWaitMs, signal);
      }
    } finally {
      subscription.unsubscribe();
    }
  }

  async *live(kind: string, signal: AbortSignal): AsyncGenerator<HistoryItem> {
    const nats = await abortable(this.connect(), signal).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
    if (!nats || signal.aborted) return;

    const subscription = nats.subscribe(`${LIVE_EVENT_SUBJECT_PREFIX}${kind}.*`);
    const unsubscribe = (): void => subscription.unsubscribe();
    signal.addEventListener('abort', unsubscribe);

    try {
      for await (const message of subscription) {
        const event = CloudEvent.safeParse(message.json()).data;
        if (event) yield { position: Number(message.headers?.get(POSITION_HEADER)), event };
      }
    } finally {
      signal.removeEventListener('abort', unsubscribe);
      unsubscribe();
    }
  }

  async close(): Promise<void> {
    const nats = await this.connection?.catch(() => undefined);
    await nats?.close();
  }

  /** One entity's events have a query of their own, whose subject names the kind. */
  private queryEvents(
    filter: FollowFilter,
    paging: object,
    request: Omit<TransportRequest, 'body'>,
  ): Promise<Page<HistoryItem>> {
    const { kind, id } = filter;
    const subject = kind && id ? querySubject(kind, 'events') : querySubject('event', 'list');
    const body = JSON.stringify({ ...filter, kind: id ? undefined : kind, ...paging });
    return this.request(subject, { ...request, body }) as Promise<Page<HistoryItem>>;
  }

  /**
   * Sends a heartbeat, and changes to another node if the heartbeat can't get through. A node that is cut off from its
   * cluster still answers pings, so the NATS client would stay with that node until the lease expired.
   */
  private async sendHeartbeat(subject: string, request: TransportRequest): Promise<unknown> {
    const nats = await abortable(this.connect(), request.signal);
    const { connectedSinceMs } = this;
    // A heartbeat that is sent now would be dropped, and its sender would wait for the whole timeout before the next.
    if (connectedSinceMs === undefined) throw this.unreachableError(new Error('it is reconnecting'));

    try {
      return await this.request(subject, request);
    } catch (error) {
      // The client leaves only a node that has had a fair chance, because the next node may be worse.
      const isOnSameNode = connectedSinceMs === this.connectedSinceMs;
      const hasHadItsChance = isOnSameNode && performance.now() - connectedSinceMs > MIN_TIME_ON_NODE_MS;
      const mayBeCutOff = isError(error, 'unreachable') || isError(error, 'log_away');
      if (hasHadItsChance && mayBeCutOff && nats.info?.cluster) nats.reconnect().catch(() => undefined);
      throw error;
    }
  }

  private async request(subject: string, request: TransportRequest): Promise<unknown> {
    const body = Buffer.from(request.body);
    checkMessageSize('The request', body.length);
    const options = { timeout: REQUEST_TIMEOUT_MS, headers: headers() };
    for (const [name, value] of Object.entries(request.headers)) options.headers.set(name, value);

    const nats = await abortable(this.connect(), request.signal);
    options.headers.set(SENT_HEADER, formatSentHeader(this.senderId, Date.now(), performance.now()));
    const reply = await abortable(nats.request(subject, body, options), request.signal).catch((error: unknown) => {
      throw this.unreachableError(error);
    });
    return parseNatsReply(reply);
  }

  /** All calls share one connection. If it can't be opened, the next call tries again. */
  private connect(): Promise<NatsConnection> {
    if (this.connection) return this.connection;

    const { credsFile } = this.access;
    const authenticator = credsFile ? credsAuthenticator(() => readFileSync(credsFile)) : undefined;
    this.connection = connect({ ...this.options, authenticator, timeout: CONNECT_TIMEOUT_MS })
      .then((nats) => {
        void this.trackConnectionStatus(nats);
        return nats;
      })
      .catch((error: unknown) => {
        this.connection = undefined;
        throw this.unreachableError(error);
      });
    return this.connection;
  }

  private async trackConnectionStatus(nats: NatsConnection): Promise<void> {
    this.connectedSinceMs = performance.now();
    for await (const { type } of nats.status()) {
      if (type === 'disconnect') this.connectedSinceMs = undefined;
      if (type === 'reconnect') this.connectedSinceMs = performance.now();
    }
  }

  private unreachableError(cause: unknown): WakelineError {
    const detail = `Can't reach Wakeline through NATS at ${this.options.servers.join(', ')}: ${messageOf(cause)}`;
    return new WakelineError('unavailable', detail, { cause, reason: 'unreachable' });
  }
}
