import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, quote, WakelineError, type Caller } from '@wakeline/domain';
import { createRemoteJWKSet, customFetch, errors, jwtVerify, type JWTPayload, type JWTVerifyGetKey } from 'jose';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { isSafeUrl } from '../settings.js';
import { callerOf, ownerPrefixOf } from './claims.js';
import type { IssuerConfig } from './issuer-config.js';
import { Unauthenticated } from './unauthenticated.js';

const FETCH_TIMEOUT_MS = 3000;
const RETRY_DELAY_MS = 500;
const CLOCK_SKEW_SECONDS = 10;
/** A JWT that is signed with an unknown key causes a new fetch of the keys, but not more often than this. */
const REFETCH_COOLDOWN_MS = 5000;
const VERIFIED_CACHE_MS = 60_000;

/** Verifies the JWTs of one OIDC issuer against its published keys, and maps their claims to callers. */
export class OidcVerifier {
  private readonly keys: JWTVerifyGetKey;
  private lastKeys: unknown;
  /** Why the last fetch failed, for as long as no fetch has succeeded. */
  private outageError: WakelineError | undefined;
  private isFetching = false;
  private readonly verified = new LRUCache<string, Caller>({ max: 50_000, ttl: VERIFIED_CACHE_MS });

  constructor(
    private readonly config: IssuerConfig,
    private readonly otherIssuerNames: string[],
    private readonly logger: Pick<Logger, 'warn'>,
  ) {
    // This URL is never fetched, because `fetchKeys` takes the place of the library's own request.
    this.keys = createRemoteJWKSet(new URL(config.issuer), {
      cooldownDuration: REFETCH_COOLDOWN_MS,
      [customFetch]: async () => Response.json(await this.fetchKeys()),
    });
  }

  async identify(jwt: string, hash: string): Promise<Caller> {
    const cached = this.verified.get(hash);
    if (cached && Date.now() < (cached.expiresMs ?? 0)) return cached;
    // While the issuer is down, requests must not queue for it. They would fill the room that other issuers' callers
    // need.
    if (this.outageError && this.isFetching) throw this.outageError;
    const { issuer, audience, clientId } = this.config;
    // The dashboard sends an ID token, whose audience is the client.
    const audiences = clientId && clientId !== audience ? [audience, clientId] : [audience];
    try {
      const checks = {
        issuer,
        audience: audiences,
        requiredClaims: ['exp', 'sub'],
        clockTolerance: CLOCK_SKEW_SECONDS,
      };
      const { payload } = await jwtVerify(jwt, this.keys, checks);
      const caller = { ...this.callerOf(payload), expiresMs: ((payload.exp ?? 0) + CLOCK_SKEW_SECONDS) * 1000 };
      this.verified.set(hash, caller);
      return caller;
    } catch (error) {
      if (error instanceof WakelineError) throw error;
      if (error instanceof errors.JWTExpired) {
        throw new Unauthenticated('token_expired', 'The JWT has expired', this.callerOf(error.payload));
      }
      const hasWrongAudience = error instanceof errors.JWTClaimValidationFailed && error.claim === 'aud';
      const reason = `${messageOf(error).slice(0, 200)}${hasWrongAudience ? `, which must be ${audiences.join(' or ')}` : ''}`;
      throw new Unauthenticated('invalid_token', `The JWT is refused: ${reason}`);
    }
  }

  /** The issuer with no name gives its owners no prefix, so its claims could spell an owner of a named issuer. */
  private callerOf(claims: JWTPayload): Caller {
    const caller = callerOf(claims, this.config.rules, this.config.name);
    const other = this.otherIssuerNames.find((name) => name !== '' && caller.authid.startsWith(ownerPrefixOf(name)));
    if (other === undefined) return caller;
    const detail = `The JWT is refused: its owner would be ${quote(caller.authid)}, which belongs to the issuer ${other}`;
    throw new Unauthenticated('invalid_token', detail);
  }

  /** While the issuer is down, its last keys stay in use. Otherwise its outage would be Wakeline's too. */
  private async fetchKeys(): Promise<unknown> {
    const { issuer, jwksUrl } = this.config;
    this.isFetching = true;
    try {
      const keys = await this.fetchJson(jwksUrl ?? (await this.discover()));
      if (!Array.isArray(keys.keys)) throw new Error('its answer holds no keys');
      this.lastKeys = keys;
      this.outageError = undefined;
      return keys;
    } catch (error) {
      const reason = messageOf((error as Error).cause ?? error);
      this.logger.warn({ issuer, error: reason }, "the issuer's keys can't be fetched");
      if (this.lastKeys) return this.lastKeys;
      // All waiting requests share this fetch, so a pause here limits how often the issuer is tried.
      await sleep(RETRY_DELAY_MS);
      this.outageError = new WakelineError('unavailable', `The keys of ${issuer} can't be fetched: ${reason}`, {
        reason: 'issuer_away',
      });
      throw this.outageError;
    } finally {
      this.isFetching = false;
    }
  }

  private async discover(): Promise<string> {
    const { issuer } = this.config;
    const metadata = await this.fetchJson(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
    if (metadata.issuer !== issuer) throw new Error(`it calls itself ${quote(String(metadata.issuer))}`);
    if (!isSafeUrl(String(metadata.jwks_uri))) throw new Error('its jwks_uri is no https:// URL');
    return String(metadata.jwks_uri);
  }

  /** The files are read each time, since Kubernetes rotates them. */
  private async fetchJson(url: string): Promise<Record<string, unknown>> {
    const { caFile, tokenFile } = this.config;
    const { Agent, fetch } = await import('undici');
    const dispatcher = new Agent({ connect: { ca: caFile && (await readFile(caFile)) } });
    const headers: Record<string, string> = {};
    if (tokenFile) headers.authorization = `Bearer ${(await readFile(tokenFile, 'utf8')).trim()}`;
    try {
      const signal = AbortSignal.timeout(FETCH_TIMEOUT_MS);
      const response = await fetch(url, { dispatcher, headers, signal, redirect: 'error' });
      if (!response.ok) throw new Error(`${url} answered HTTP ${response.status}`);
      return (await response.json()) as Record<string, unknown>;
    } finally {
      await dispatcher.destroy();
    }
  }
}
