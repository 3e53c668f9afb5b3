// Keeps the caller's token in the tab's session storage, and renews an OIDC issuer's ID token before it expires.

import * as oauth from 'oauth4webapi';
import { requestOptionsFor, type DiscoveredIssuer } from './issuer.js';

const TOKEN_STORAGE_KEY = 'wakeline.token';
const RENEWAL_STORAGE_KEY = 'wakeline.renewal';
/** An ID token is renewed once this share of its lifetime has passed. */
const RENEW_AT_SHARE = 0.8;
const RENEWAL_RETRY_MS = 15_000;

/** How and when to get the next ID token. It is stored only if the issuer has given a refresh token. */
interface Renewal {
  provider: DiscoveredIssuer;
  refreshToken: string;
  /** By this browser's clock, which may differ from the issuer's. */
  dueAtMs: number;
}

let renewalInProgress: Promise<void> | undefined;

/**
 * The token for a request, renewed first if that is due.
 * Renewing on demand needs no timer, so it also works in a tab that has slept.
 */
export async function currentToken(): Promise<string | undefined> {
  const renewal = loadRenewal();
  if (renewal && Date.now() >= renewal.dueAtMs) {
    // A refresh token may be valid for only one use, so concurrent requests share one renewal.
    renewalInProgress ??= renewToken(renewal).finally(() => {
      renewalInProgress = undefined;
    });
    await renewalInProgress;
  }
  return sessionStorage.getItem(TOKEN_STORAGE_KEY) ?? undefined;
}

export function hasToken(): boolean {
  return sessionStorage.getItem(TOKEN_STORAGE_KEY) !== null;
}

export function storeToken(token: string): void {
  sessionStorage.setItem(TOKEN_STORAGE_KEY, token);
  sessionStorage.removeItem(RENEWAL_STORAGE_KEY);
}

/**
 * Stores the ID token of an issuer's response, since that is the token that Wakeline checks, and schedules its renewal.
 */
export function storeGrant(
  provider: DiscoveredIssuer,
  grant: oauth.TokenEndpointResponse,
  lastRefreshToken?: string,
): void {
  const claims = oauth.getValidatedIdTokenClaims(grant);
  if (!grant.id_token || !claims) {
    sessionStorage.removeItem(RENEWAL_STORAGE_KEY);
    return;
  }
  storeToken(grant.id_token);

  // An issuer that doesn't rotate refresh tokens sends a refresh token only in its first response.
  const refreshToken = grant.refresh_token ?? lastRefreshToken;
  const lifetimeMs = (claims.exp - claims.iat) * 1000;
  if (refreshToken) storeRenewal({ provider, refreshToken, dueAtMs: Date.now() + lifetimeMs * RENEW_AT_SHARE });
}

/** Forgets the tokens, and has the issuer revoke the refresh token. */
export function discardTokens(): void {
  const renewal = loadRenewal();
  sessionStorage.removeItem(TOKEN_STORAGE_KEY);
  sessionStorage.removeItem(RENEWAL_STORAGE_KEY);

  if (!renewal) return;
  revokeRefreshToken(renewal).catch((error: Error) => {
    console.warn(`The issuer did not revoke the refresh token: ${error.message}`);
  });
}

function loadRenewal(): Renewal | null {
  return JSON.parse(sessionStorage.getItem(RENEWAL_STORAGE_KEY) ?? 'null') as Renewal | null;
}

function storeRenewal(renewal: Renewal): void {
  sessionStorage.setItem(RENEWAL_STORAGE_KEY, JSON.stringify(renewal));
}

/** If the renewal fails, the old token stays in use until the gateway reports that it has expired. */
async function renewToken(renewal: Renewal): Promise<void> {
  const { provider, refreshToken } = renewal;
  const { issuer, server, client } = provider;
  // A person who signs out while the issuer is answering must stay signed out.
  const isStillWanted = (): boolean => loadRenewal()?.refreshToken === refreshToken;

  try {
    const options = requestOptionsFor(issuer);
    const response = await oauth.refreshTokenGrantRequest(server, client, oauth.None(), refreshToken, options);
    const grant = await oauth.processRefreshTokenResponse(server, client, response);
    if (isStillWanted()) storeGrant(provider, grant, refreshToken);
  } catch (error) {
    console.warn(`The sign-in was not renewed: ${(error as Error).message}`);
    if (!isStillWanted()) return;

    const isRefused = error instanceof oauth.ResponseBodyError && error.error === 'invalid_grant';
    if (isRefused) sessionStorage.removeItem(RENEWAL_STORAGE_KEY);
    else storeRenewal({ ...renewal, dueAtMs: Date.now() + RENEWAL_RETRY_MS });
  }
}

async function revokeRefreshToken({ provider, refreshToken }: Renewal): Promise<void> {
  const { issuer, server, client } = provider;
  if (!server.revocation_endpoint) return;
  const response = await oauth.revocationRequest(server, client, oauth.None(), refreshToken, requestOptionsFor(issuer));
  await oauth.processRevocationResponse(response);
}
