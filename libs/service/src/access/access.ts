import {
  agent,
  EVERYTHING,
  isError,
  KINDS,
  KINDS_WITH_OWNERS,
  onlyOwner,
  quote,
  tokenIdOf,
  WakelineError,
  whyForbidden,
} from '@wakeline/domain';
import type { Action, Caller, Visibility } from '@wakeline/domain';
import { sha256, type Log } from '@wakeline/log';
import type { Credentials } from '../call.js';
import type { Host } from '../host.js';
import { traceFields } from '../tracing.js';
import { Buckets } from './buckets.js';
import { Denials } from './denials.js';
import { Issuers } from './issuers.js';
import { Owners } from './owners.js';
import { RECHECK_MS, Tokens } from './tokens.js';
import { Unauthenticated, unknownToken } from './unauthenticated.js';

const BURST_S = 2;
const MIN_PRESET_TOKEN_CHARS = 32;
const MAX_TIMER_MS = 2 ** 31 - 1;

const ANYONE: Caller = { authtype: 'unauthenticated', authid: 'unauthenticated', role: 'admin' };
const FIRST_ADMIN: Caller = { authtype: 'api_key', authid: 'bootstrap', role: 'admin' };
const WORKER: Caller = { authtype: 'api_key', authid: 'worker', role: 'worker' };

/** Pods of one service account share an owner, and must not share a limit. */
export function limitKeyOf({ tokenid, authid, agent }: Caller): string {
  return tokenid ?? `${authid}\n${agent}`;
}

/** Who a caller is, and whether they may. Every service checks for itself, so HTTP and NATS get the same answer. */
export class Access {
  private readonly tokens: Tokens;
  private readonly issuers: Issuers;
  private readonly limits: Buckets;
  private readonly denials: Denials;
  private readonly owners: Owners;

  constructor(
    private readonly host: Host,
    log: Log,
  ) {
    const { issuers, rateLimit } = host.config;
    this.tokens = new Tokens(log);
    this.issuers = new Issuers(issuers, host.logger);
    this.limits = new Buckets(rateLimit, rateLimit * BURST_S);
    this.denials = new Denials(log.nats);
    this.owners = new Owners(log);
  }

  /** Returns the caller, or throws `unauthenticated`, `rate_limited` or `forbidden`. */
  async admit({ authorization, traceparent }: Credentials, action: Action): Promise<Caller> {
    const { rateLimit } = this.host.config;
    let caller: Caller;
    try {
      caller = await this.identify(authorization);
    } catch (error) {
      throw error instanceof Unauthenticated ? this.deny(error, error.caller, action, traceparent) : error;
    }
    // Workers stream for all of the users at once, and may share one token.
    const unlimited = caller === ANYONE || (caller.role === 'worker' && action.verb === 'write');
    if (rateLimit > 0 && !unlimited && !this.limits.take(limitKeyOf(caller))) {
      const detail = `${quote(caller.authid)} is past its ${rateLimit} requests a second; try again shortly`;
      throw this.deny(new WakelineError('rate_limited', detail, { reason: 'caller_limit' }));
    }
    const why = whyForbidden(caller, action);
    if (why)
      throw this.deny(new WakelineError('forbidden', why, { reason: 'not_allowed' }), caller, action, traceparent);
    if (action.kind === agent.name) await this.checkAgentOwner(caller, action, traceparent);
    return caller;
  }

  /** What a list, a history or a stream may show to a caller who sees only this owner's entities, or with none, all. */
  visibleTo(owner: string | undefined): Visibility {
    if (owner === undefined) return EVERYTHING;
    return async (kind, id) => {
      try {
        if (kind === agent.name) return ((await this.owners.ofAgent(id)) ?? owner) === owner;
        return !KINDS_WITH_OWNERS.includes(kind) || (await this.owners.of({ kind, id })) === owner;
      } catch (error) {
        if (isError(error, 'not_found')) return false;
        throw error;
      }
    };
  }

  /** The same for a read. An entity that can be erased must also exist, and one that has an owner must be the caller's. */
  async admitReader(credentials: Credentials, action: Action): Promise<Caller> {
    const caller = await this.admit(credentials, action);
    const kind = action.id === undefined ? undefined : KINDS.find(({ name }) => name === action.kind);
    if (kind?.erasure && !action.trail) await this.owners.checkExists(action);
    if (kind?.ownerOf && onlyOwner(caller) !== undefined)
      this.checkOwner(caller, action, await this.owners.of(action), credentials.traceparent);
    return caller;
  }

  checkOwner(caller: Caller, action: Action, owner: string, traceparent: string | undefined): void {
    if ((onlyOwner(caller) ?? owner) === owner) return;
    const detail = `The ${action.kind} ${action.id} has another owner than ${quote(caller.authid)}`;
    throw this.deny(new WakelineError('forbidden', detail, { reason: 'UNAUTHORIZED' }), caller, action, traceparent);
  }

  /** With open access, only a token of Wakeline's own is looked at, so that roles can be tried on `wakeline dev`. */
  async identify(authorization: string | undefined): Promise<Caller> {
    const { access, adminTokenSha256, workerTokenSha256, issuers } = this.host.config;
    const text = /^Bearer +(\S+) *$/i.exec(authorization ?? '')?.[1];
    const id = text && tokenIdOf(text);
    if (access !== 'tokens' && !id) return ANYONE;
    if (!text) {
      const how = 'send "Authorization: Bearer <token>", or set WAKELINE_TOKEN for the CLI and the SDK';
      throw new Unauthenticated('no_token', `This needs a token: ${how}`);
    }
    const hash = sha256(text);
    const preset = hash === adminTokenSha256 ? FIRST_ADMIN : hash === workerTokenSha256 ? WORKER : undefined;
    if (preset) {
      if (text.length >= MIN_PRESET_TOKEN_CHARS) return preset;
      const detail = `The ${preset.role} token must have ${MIN_PRESET_TOKEN_CHARS} characters or more`;
      throw new Unauthenticated('invalid_token', detail);
    }
    if (id) return this.tokens.identify(id, hash);
    if (issuers.length > 0 && text.split('.').length === 3) return this.issuers.identify(text, hash);
    throw unknownToken();
  }

  /** Aborts a stream when its token is revoked or expires. */
  endWithToken({ authorization }: Credentials, caller: Caller, ending: AbortController): void {
    if (caller.expiresMs === undefined || ending.signal.aborted) return;
    const end = (): void => ending.abort();
    const check = (): void =>
      void this.identify(authorization).catch((error: unknown) => error instanceof Unauthenticated && end());
    const recheck = setInterval(check, RECHECK_MS);
    const expiry = setTimeout(end, Math.min(caller.expiresMs - Date.now(), MAX_TIMER_MS));
    const change = `token ${caller.tokenid ?? ''}`;
    this.tokens.changes.on(change, end);
    ending.signal.addEventListener('abort', () => {
      clearInterval(recheck);
      clearTimeout(expiry);
      this.tokens.changes.off(change, end);
    });
    // It may have been revoked since it was admitted.
    check();
  }

  /** A conversation's agent is read and commanded only by those who may read and command the conversation. */
  private async checkAgentOwner(caller: Caller, action: Action, traceparent: string | undefined): Promise<void> {
    if (action.id === undefined || onlyOwner(caller) === undefined) return;
    // A missing agent is refused here, since a worker might register it before the request is served.
    const owner = await this.owners.ofAgent(action.id).catch((error: unknown) => {
      if (action.verb === 'register' && isError(error, 'not_found')) return undefined;
      throw error;
    });
    if (owner !== undefined) this.checkOwner(caller, action, owner, traceparent);
  }

  private deny(error: WakelineError, caller?: Caller, action?: Action, traceparent?: string): WakelineError {
    const { code, reason = code, message } = error;
    this.host.denials.inc({ code });
    if (caller && action && this.denials.report(caller, action, reason, traceparent))
      this.host.logger.warn({ ...traceFields(traceparent), caller: caller.authid, error: message }, 'denied a caller');
    return error;
  }
}
