import * as oauth from 'oauth4webapi';
import { requestOptions, type Provider } from './issuer.js';

const TOKEN = 'wakeline.token';
const RENEWAL = 'wakeline.renewal';
/** An ID token is renewed once this share of its life has passed. */
const RENEW_AT_SHARE = 0.8;
const RETRY_MS = 15_000;

/** How to get the next ID token, where the issuer has given a refresh token. */
interface Renewal {
  provider: Provider;
  refreshToken: string;
  /** By this browser's clock, which may differ from the issuer's. */
  dueAtMs: number;
}

let renewing: Promise<void> | undefined;

export function hasToken(): boolean {
  return sessionStorage.getItem(TOKEN) !== null;
}

export function storeToken(token: string): void {
  sessionStorage.setItem(TOKEN, token);
  sessionStorage.removeItem(RENEWAL);
}

/** Keeps the ID token, which is what Wakeline checks. An issuer that doesn't rotate refresh tokens sends only the first. */
export function storeGrant(provider: Provider, grant: oauth.TokenEndpointResponse, lastRefreshToken?: string): void {
  const claims = oauth.getValidatedIdTokenClaims(grant);
  if (!grant.id_token || !claims) return sessionStorage.removeItem(RENEWAL);
  storeToken(grant.id_token);
  const refreshToken = grant.refresh_token ?? lastRefreshToken;
  const lifetimeMs = (claims.exp - claims.iat) * 1000;
  if (refreshToken) storeRenewal({ provider, refreshToken, dueAtMs: Date.now() + lifetimeMs * RENEW_AT_SHARE });
}

/** The token for a request. Renewing on demand needs no timer, so it also serves a tab that has slept. */
export async function currentToken(): Promise<string | undefined> {
  const renewal = storedRenewal();
  if (renewal && Date.now() >= renewal.dueAtMs) {
    // A refresh token may be good for one use, so requests share one renewal.
    renewing ??= renew(renewal).finally(() => (renewing = undefined));
    await renewing;
  }
  return sessionStorage.getItem(TOKEN) ?? undefined;
}

/** Forgets the tokens, and has the issuer revoke the refresh token. */
export function discardTokens(): void {
  const renewal = storedRenewal();
  sessionStorage.removeItem(TOKEN);
  sessionStorage.removeItem(RENEWAL);
  if (renewal) revoke(renewal).catch((error: Error) => console.warn(`The issuer revoked nothing: ${error.message}`));
}

function storedRenewal(): Renewal | null {
  return JSON.parse(sessionStorage.getItem(RENEWAL) ?? 'null') as Renewal | null;
}

function storeRenewal(renewal: Renewal): void {
  sessionStorage.setItem(RENEWAL, JSON.stringify(renewal));
}

/** After a failure the old token stays, until the gateway says that it has expired. */
async function renew(renewal: Renewal): Promise<void> {
  const { provider, refreshToken } = renewal;
  const { issuer, server, client } = provider;
  // A person who signs out while the issuer answers must stay signed out.
  const isStillWanted = (): boolean => storedRenewal()?.refreshToken === refreshToken;
  try {
    const options = requestOptions(issuer);
    const response = await oauth.refreshTokenGrantRequest(server, client, oauth.None(), refreshToken, options);
    const grant = await oauth.processRefreshTokenResponse(server, client, response);
    if (isStillWanted()) storeGrant(provider, grant, refreshToken);
  } catch (error) {
    console.warn(`The sign-in was not renewed: ${(error as Error).message}`);
    if (!isStillWanted()) return;
    const isRefused = error instanceof oauth.ResponseBodyError && error.error === 'invalid_grant';
    if (isRefused) sessionStorage.removeItem(RENEWAL);
    else storeRenewal({ ...renewal, dueAtMs: Date.now() + RETRY_MS });
  }
}

async function revoke({ provider, refreshToken }: Renewal): Promise<void> {
  const { issuer, server, client } = provider;
  if (!server.revocation_endpoint) return;
  const response = await oauth.revocationRequest(server, client, oauth.None(), refreshToken, requestOptions(issuer));
  await oauth.processRevocationResponse(response);
}
