import { EventEmitter } from 'node:events';
import { Id, LIVE, token, type Caller, type TokenRecord } from '@wakeline/domain';
import { EntityLoader, type Log } from '@wakeline/log';
import { LRUCache } from 'lru-cache';
import { Unauthenticated, unknownToken } from './unauthenticated.js';

/** A revocation comes at once, as a live event. Should that be lost, it is read from the log after this long. */
export const RECHECK_MS = 15_000;

/** Wakeline's own tokens, read from the log itself, so that no view's lag can keep a revoked one alive. */
export class Tokens {
  /** Emits a token's id when it has a new event. */
  readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly loader: EntityLoader;
  /** It holds the read and not its result, so a change also discards a read that began before it. */
  private readonly reads = new LRUCache<string, Promise<TokenRecord | undefined>>({ max: 100_000, ttl: RECHECK_MS });

  constructor(log: Log) {
    this.loader = new EntityLoader(log);
    log.on('log-may-be-replaced', () => this.reads.clear());
    const live = `${LIVE}${token.name}.`;
    log.nats.subscribe(`${live}*`, {
      callback: (error, message) => {
        if (error) return;
        const id = message.subject.slice(live.length);
        this.reads.delete(id);
        this.changes.emit(`token ${id}`);
      },
    });
  }

  async identify(id: string, hash: string): Promise<Caller> {
    const found = await (this.reads.get(id) ?? this.read(id));
    // Two hashes are compared, so the time that it takes tells nothing of the secret.
    if (found?.sha256 !== hash) throw unknownToken();
    const { owner, role, agent, expiresAt, revokedAt } = found;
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
    if (expiresMs <= Date.now())
      throw new Unauthenticated('token_expired', `The token ${id} expired at ${expiresAt}`, caller);
    return caller;
  }

  private read(id: string): Promise<TokenRecord | undefined> | undefined {
    if (!Id.safeParse(id).success) return undefined;
    const read = this.loader.load(token, id).then((entity) => entity?.state as TokenRecord | undefined);
    this.reads.set(id, read);
    read.catch(() => this.reads.peek(id) === read && this.reads.delete(id));
    return read;
  }
}
