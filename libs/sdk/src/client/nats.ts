import { readFileSync } from 'node:fs';
import { connect, credsAuthenticator, headers, nuid, type NatsConnection } from '@nats-io/transport-node';
import { checkMessageSize, commandSubject, LIVE, messageOf, natsOptions, querySubject } from '@wakeline/domain';
import { answerOf, CloudEvent, isError, SENT_HEADER, sentStamp, WakelineError } from '@wakeline/domain';
import type { HistoryItem, Kind, NatsAccess, Page, QueryEntry } from '@wakeline/domain';
import { abortable, Wakeup } from '../waiting.js';
import { RECHECK_MS, type Authorize, type Call, type FollowFilter, type Place, type Transport } from './transport.js';

const TIMEOUT_MS = 10_000;
/** A frozen node accepts a connection and says nothing. Trying it must cost a small part of a lease. */
const DIAL_MS = 2000;
const MOVE_MS = 3000;
/** For a NATS user that may not subscribe to live events, since those know nothing of roles. */
const POLL_MS = 1000;

export class NatsTransport implements Transport {
  private readonly options: ReturnType<typeof natsOptions>;
  private connection: Promise<NatsConnection> | undefined;
  /** Nothing while it is between nodes. */
  private upSinceMs: number | undefined;
  private readonly sender = nuid.next();

  constructor(
    url: string,
    private readonly access: NatsAccess,
  ) {
    this.options = natsOptions(url, access);
  }

  command(kind: Kind, id: string, verb: string, call: Call): Promise<unknown> {
    const subject = commandSubject(kind.name, id, verb);
    return verb === 'heartbeat' ? this.beat(subject, call) : this.request(subject, call);
  }

  query({ kind, verb }: QueryEntry, input: Record<string, unknown>, call: Omit<Call, 'body'>): Promise<unknown> {
    return this.request(querySubject(kind, verb), { ...call, body: JSON.stringify(input) });
  }

  /** Live messages can be missed, so they only say when to read the audit trail. */
  async *follow(
    filter: FollowFilter,
    place: Place,
    authorize: Authorize,
    signal: AbortSignal,
  ): AsyncGenerator<HistoryItem> {
    const { kind, id } = filter;
    const subject = kind && id ? querySubject(kind, 'events') : querySubject('event', 'list');
    const read = async (more: object): Promise<Page<HistoryItem>> => {
      const body = JSON.stringify({ ...filter, kind: kind && id ? undefined : kind, ...more });
      return this.request(subject, { body, headers: await authorize(), signal }) as Promise<Page<HistoryItem>>;
    };
    const wakeup = new Wakeup();
    let [minPosition, waitMs] = [0, place.patient ? Infinity : RECHECK_MS];
    const live = (await this.connect()).subscribe(`${LIVE}${kind ?? '*'}.${id ?? '*'}`, {
      callback(error, message) {
        if (error) waitMs = POLL_MS;
        else minPosition = Number(message.headers?.get('Nats-Sequence') ?? 0);
        wakeup.notify();
      },
    });
    try {
      place.after ??= (await read({ newestFirst: true, limit: 1 })).items[0]?.position ?? 0;
      while (!signal.aborted) {
        const { items, next } = await read({ after: place.after, minPosition: Math.max(minPosition, place.after) });
        for (const item of items) {
          place.after = item.position;
          yield item;
        }
        if (next === null) await wakeup.wait(waitMs, signal);
      }
    } finally {
      live.unsubscribe();
    }
  }

  async *live(kind: string, signal: AbortSignal): AsyncGenerator<HistoryItem> {
    const subscription = (await abortable(this.connect(), signal)).subscribe(`${LIVE}${kind}.*`);
    const end = (): void => subscription.unsubscribe();
    signal.addEventListener('abort', end);
    try {
      for await (const message of subscription) {
        const event = CloudEvent.safeParse(message.json()).data;
        if (event) yield { position: Number(message.headers?.get('Nats-Sequence')), event };
      }
    } finally {
      signal.removeEventListener('abort', end);
      end();
    }
  }

  async close(): Promise<void> {
    const nats = await this.connection?.catch(() => undefined);
    await nats?.close();
  }

  /** A node that is cut off from its cluster still answers pings, so the client would stay with it while the lease ran out. */
  private async beat(subject: string, call: Call): Promise<unknown> {
    const nats = await abortable(this.connect(), call.signal);
    const { upSinceMs } = this;
    // Sent now, it would be dropped, and its holder would wait out the timeout before it sent the next.
    if (upSinceMs === undefined) throw this.unreachable(new Error('it is reconnecting'));
    try {
      return await this.request(subject, call);
    } catch (error) {
      // Only a node that has had its chance is to blame, and the next one may be worse.
      const tried = upSinceMs === this.upSinceMs && performance.now() - upSinceMs > MOVE_MS;
      if (tried && nats.info?.cluster && (isError(error, 'unreachable') || isError(error, 'log_away')))
        nats.reconnect().catch(() => undefined);
      throw error;
    }
  }

  private watch(nats: NatsConnection): NatsConnection {
    this.upSinceMs = performance.now();
    void (async (): Promise<void> => {
      for await (const { type } of nats.status())
        if (type === 'disconnect' || type === 'reconnect')
          this.upSinceMs = type === 'reconnect' ? performance.now() : undefined;
    })();
    return nats;
  }

  private connect(): Promise<NatsConnection> {
    const { credsFile } = this.access;
    const authenticator = credsFile ? credsAuthenticator(() => readFileSync(credsFile)) : undefined;
    return (this.connection ??= connect({ ...this.options, authenticator, timeout: DIAL_MS })
      .then((nats) => this.watch(nats))
      .catch((error: unknown) => {
        this.connection = undefined;
        throw this.unreachable(error);
      }));
  }

  private async request(subject: string, call: Call): Promise<unknown> {
    const body = Buffer.from(call.body);
    checkMessageSize('The request', body.length);
    const options = { timeout: TIMEOUT_MS, headers: headers() };
    for (const [name, value] of Object.entries(call.headers)) options.headers.set(name, value);
    const nats = await abortable(this.connect(), call.signal);
    options.headers.set(SENT_HEADER, sentStamp(this.sender, Date.now(), performance.now()));
    const reply = await abortable(nats.request(subject, body, options), call.signal).catch((error: unknown) => {
      throw this.unreachable(error);
    });
    return answerOf(reply);
  }

  private unreachable(cause: unknown): WakelineError {
    const detail = `Can't reach Wakeline through NATS at ${this.options.servers.join(', ')}: ${messageOf(cause)}`;
    return new WakelineError('unavailable', detail, { cause, reason: 'unreachable' });
  }
}
