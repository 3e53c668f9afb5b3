import {
  agent,
  ALL_VISIBLE,
  call,
  isError,
  KINDS,
  KINDS_WITH_OWNERS,
  ownerFilterOf,
  quote,
  tokenIdOf,
  transcript,
  WakelineError,
  whyForbidden,
} from '@wakeline/domain';
import type { RequestedAction, Caller, Visibility } from '@wakeline/domain';
import { sha256, type Log } from '@wakeline/log';
import type { Credentials } from '../request.js';
import type { Host } from '../host.js';
import { traceFields } from '../tracing.js';
import { RateLimiter } from './rate-limiter.js';
import { DenialReporter } from './denials.js';
import { Issuers } from './issuers.js';
import { Owners } from './owners.js';
import { TOKEN_RECHECK_MS, Tokens } from './tokens.js';
import { Unauthenticated, unknownToken } from './unauthenticated.js';

const BURST_SECONDS = 2;
const MIN_PRESET_TOKEN_CHARS = 32;
const MAX_TIMER_MS = 2 ** 31 - 1;

/** The kinds of which some entities belong to a conversation, and are as private as it is. */
const PARTLY_PRIVATE_KINDS: string[] = [agent.name, call.name];

const ANYONE: Caller = { authtype: 'unauthenticated', authid: 'unauthenticated', role: 'admin' };
const FIRST_ADMIN: Caller = { authtype: 'api_key', authid: 'bootstrap', role: 'admin' };
const WORKER: Caller = { authtype: 'api_key', authid: 'worker', role: 'worker' };

/**
 * The key under which a caller's requests are rate-limited. Pods of one service account share an owner, but must not
 * share a limit.
 */
export function rateLimitKeyOf({ tokenid, authid, agent }: Caller): string {
  return tokenid ?? `${authid}\n${agent}`;
}

/** Workers stream replies and meter calls for all users at once, and may share one token. So these have no limit. */
function isOnBehalfOfUsers({ kind, verb }: RequestedAction): boolean {
  return verb === 'write' || kind === call.name || kind === transcript.name;
}

/**
 * Finds out who a caller is, and checks that the caller may do what it asks. Every service checks for itself, so HTTP
 * and NATS get the same answer.
 */
export class Access {
  private readonly tokens: Tokens;
  private readonly issuers: Issuers;
  private readonly limits: RateLimiter;
  private readonly denials: DenialReporter;
  private readonly owners: Owners;

  constructor(
    private readonly host: Host,
    log: Log,
  ) {
    const { issuers, rateLimit } = host.config;
    this.tokens = new Tokens(log);
    this.issuers = new Issuers(issuers, host.logger);
    this.limits = new RateLimiter(rateLimit, rateLimit * BURST_SECONDS);
    this.denials = new DenialReporter(log.nats);
    this.owners = new Owners(log);
  }

  /** Returns the caller, or throws `unauthenticated`, `rate_limited` or `forbidden`. */
  async admit({ authorization, traceparent }: Credentials, action: RequestedAction): Promise<Caller> {
    const { rateLimit } = this.host.config;
    let caller: Caller;
    try {
      caller = await this.identify(authorization);
    } catch (error) {
      throw error instanceof Unauthenticated ? this.deny(error, error.caller, action, traceparent) : error;
    }
    const isUnlimited = caller === ANYONE || (caller.role === 'worker' && isOnBehalfOfUsers(action));
    if (rateLimit > 0 && !isUnlimited && !this.limits.take(rateLimitKeyOf(caller))) {
      const detail = `${quote(caller.authid)} is past its ${rateLimit} requests a second; try again shortly`;
      throw this.deny(new WakelineError('rate_limited', detail, { reason: 'caller_limit' }));
    }
    const reason = whyForbidden(caller, action);
    if (reason) {
      throw this.deny(new WakelineError('forbidden', reason, { reason: 'not_allowed' }), caller, action, traceparent);
    }
    if (PARTLY_PRIVATE_KINDS.includes(action.kind)) await this.checkConversationOwner(caller, action, traceparent);
    return caller;
  }

  /**
   * Decides which entities a list, a history or a stream may show to a caller who is limited to one owner. With no
   * owner, it shows all of them.
   */
  visibleTo(owner: string | undefined): Visibility {
    if (owner === undefined) return ALL_VISIBLE;
    return async (kind, id) => {
      try {
        if (PARTLY_PRIVATE_KINDS.includes(kind)) {
          return ((await this.owners.ofAgentOrCall(kind, id)) ?? owner) === owner;
        }
        return !KINDS_WITH_OWNERS.includes(kind) || (await this.owners.of({ kind, id })) === owner;
      } catch (error) {
        if (isError(error, 'not_found')) return false;
        throw error;
      }
    };
  }

  /**
   * As `admit`, for a query. An entity that can be erased must also exist, and an entity that has an owner must be the
   * caller's.
   */
  async admitReader(credentials: Credentials, action: RequestedAction): Promise<Caller> {
    const caller = await this.admit(credentials, action);
    const kind = action.id === undefined ? undefined : KINDS.find(({ name }) => name === action.kind);
    // The audit trail still has a deleted entity's tombstone, so a read of the trail needs no living entity.
    const mustExistInLog = kind?.erasure && !kind.erasure.isHiddenByView && !action.isAuditTrail;
    if (mustExistInLog) await this.owners.checkExists(action);
    if (kind?.ownerOf && ownerFilterOf(caller) !== undefined) {
      this.checkOwner(caller, action, await this.owners.of(action), credentials.traceparent);
    }
    return caller;
  }

  /** Throws `forbidden` if the caller is limited to another owner's entities. */
  checkOwner(caller: Caller, action: RequestedAction, owner: string, traceparent: string | undefined): void {
    if ((ownerFilterOf(caller) ?? owner) === owner) return;
    const detail = `The ${action.kind} ${action.id} has another owner than ${quote(caller.authid)}`;
    throw this.deny(new WakelineError('forbidden', detail, { reason: 'UNAUTHORIZED' }), caller, action, traceparent);
  }

  /**
   * Returns the caller that an `Authorization` header names. With open access every caller is an admin, unless it sends
   * one of Wakeline's own tokens. That exception lets users try roles on `wakeline dev`.
   */
  async identify(authorization: string | undefined): Promise<Caller> {
    const { access, issuers } = this.host.config;
    const bearerToken = /^Bearer +(\S+) *$/i.exec(authorization ?? '')?.[1];
    const id = bearerToken && tokenIdOf(bearerToken);
    if (access !== 'tokens' && !id) return ANYONE;
    if (!bearerToken) {
      const how = 'send "Authorization: Bearer <token>", or set WAKELINE_TOKEN for the CLI and the SDK';
      throw new Unauthenticated('no_token', `This needs a token: ${how}`);
    }
    const hash = sha256(bearerToken);
    const preset = this.presetCaller(hash);
    if (preset) {
      if (bearerToken.length >= MIN_PRESET_TOKEN_CHARS) return preset;
      const detail = `The ${preset.role} token must have ${MIN_PRESET_TOKEN_CHARS} characters or more`;
      throw new Unauthenticated('invalid_token', detail);
    }
    if (id) return this.tokens.identify(id, hash);
    const looksLikeJwt = bearerToken.split('.').length === 3;
    if (issuers.length > 0 && looksLikeJwt) return this.issuers.identify(bearerToken, hash);
    throw unknownToken();
  }

  /** Aborts a stream when its token is revoked or expires. */
  abortWhenTokenEnds({ authorization }: Credentials, caller: Caller, ending: AbortController): void {
    if (caller.expiresMs === undefined || ending.signal.aborted) return;
    const end = (): void => ending.abort();
    const check = (): void => {
      this.identify(authorization).catch((error: unknown) => {
        if (error instanceof Unauthenticated) end();
      });
    };
    const recheck = setInterval(check, TOKEN_RECHECK_MS);
    const expiry = setTimeout(end, Math.min(caller.expiresMs - Date.now(), MAX_TIMER_MS));
    const changeEvent = `token ${caller.tokenid ?? ''}`;
    this.tokens.changes.on(changeEvent, end);
    ending.signal.addEventListener('abort', () => {
      clearInterval(recheck);
      clearTimeout(expiry);
      this.tokens.changes.off(changeEvent, end);
    });
    // The token may have been revoked since the stream was admitted.
    check();
  }

  /** The caller of a token whose hash is in the service's settings, and not in the log. */
  private presetCaller(hash: string): Caller | undefined {
    const { adminTokenSha256, workerTokenSha256 } = this.host.config;
    if (hash === adminTokenSha256) return FIRST_ADMIN;
    return hash === workerTokenSha256 ? WORKER : undefined;
  }

  /** A conversation's agent and calls are read and commanded only by those who may do so to the conversation. */
  private async checkConversationOwner(
    caller: Caller,
    action: RequestedAction,
    traceparent: string | undefined,
  ): Promise<void> {
    if (action.id === undefined || ownerFilterOf(caller) === undefined) return;
    // A missing agent is refused here, since a worker might register it before the request is served.
    const owner = await this.owners.ofAgentOrCall(action.kind, action.id).catch((error: unknown) => {
      if (action.verb === 'register' && isError(error, 'not_found')) return undefined;
      throw error;
    });
    if (owner !== undefined) this.checkOwner(caller, action, owner, traceparent);
  }

  /** Counts a denial, and returns its error for throwing. The denial of a known caller also goes to the audit trail. */
  private deny(error: WakelineError, caller?: Caller, action?: RequestedAction, traceparent?: string): WakelineError {
    const { code, reason = code, message } = error;
    this.host.denials.inc({ code });
    if (!caller || !action) return error;
    const wasReported = this.denials.report(caller, action, reason, traceparent);
    if (wasReported) {
      this.host.logger.warn({ ...traceFields(traceparent), caller: caller.authid, error: message }, 'denied a caller');
    }
    return error;
  }
}
