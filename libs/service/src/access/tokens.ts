import { EventEmitter } from 'node:events';
import { Id, LIVE_EVENT_SUBJECT_PREFIX, token, type Caller, type TokenRecord } from '@wakeline/domain';
import { EntityLoader, type Log } from '@wakeline/log';
import { LRUCache } from 'lru-cache';
import { Unauthenticated, unknownToken } from './unauthenticated.js';

/**
 * A revocation arrives at once, as a live event. In case that event is lost, a token is read from the log again after
 * this long.
 */
export const TOKEN_RECHECK_MS = 15_000;

/** Checks Wakeline's own tokens. It reads the log itself, because a view that lags could keep a revoked token alive. */
export class Tokens {
  /** It emits `token <id>` when that token has a new event. */
  readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly loader: EntityLoader;
  /**
   * The cache holds each read's promise and not its result, so that a change also discards a read that is still under
   * way.
   */
  private readonly reads = new LRUCache<string, Promise<TokenRecord | undefined>>({
    max: 100_000,
    ttl: TOKEN_RECHECK_MS,
  });

  constructor(log: Log) {
    this.loader = new EntityLoader(log);
    log.on('log-may-be-replaced', () => this.reads.clear());
    const subjectPrefix = `${LIVE_EVENT_SUBJECT_PREFIX}${token.name}.`;
    log.nats.subscribe(`${subjectPrefix}*`, {
      callback: (error, message) => {
        if (error) return;
        const id = message.subject.slice(subjectPrefix.length);
        this.reads.delete(id);
        this.changes.emit(`token ${id}`);
      },
    });
  }

  async identify(id: string, hash: string): Promise<Caller> {
    const record = await (this.reads.get(id) ?? this.read(id));
    // This compares hashes and not secrets, so its timing reveals nothing about the secret.
    if (record?.sha256 !== hash) throw unknownToken();
    const { owner, role, agent, expiresAt, revokedAt } = record;
    const expiresMs = expiresAt ? Date.parse(expiresAt) : Infinity;
    const caller = {
      authtype: 'api_key',
      authid: owner,
      role,
      agent: agent ?? undefined,
      tokenid: id,
      expiresMs,
    } as const;
    if (revokedAt) throw new Unauthenticated('token_revoked', `The token ${id} was revoked at ${revokedAt}`, caller);
    if (expiresMs <= Date.now()) {
      throw new Unauthenticated('token_expired', `The token ${id} expired at ${expiresAt}`, caller);
    }
    return caller;
  }

  private read(id: string): Promise<TokenRecord | undefined> | undefined {
    if (!Id.safeParse(id).success) return undefined;
    const read = this.loader.load(token, id).then((entity) => entity?.state as TokenRecord | undefined);
    this.reads.set(id, read);
    read.catch(() => {
      if (this.reads.peek(id) === read) this.reads.delete(id);
    });
    return read;
  }
}
