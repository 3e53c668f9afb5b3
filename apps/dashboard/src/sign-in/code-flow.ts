// Signs in with an OIDC issuer, by the authorization code flow with PKCE. The flow has two halves, since the tab
// leaves for the issuer's login page in between.

import * as oauth from 'oauth4webapi';
import { storeGrant } from './credentials.js';
import { discoverIssuer, requestOptionsFor, signInErrorOf, type DiscoveredIssuer, type Issuer } from './issuer.js';

const ATTEMPT_STORAGE_KEY = 'wakeline.sign-in';
const MUST_LOG_IN_STORAGE_KEY = 'wakeline.must-log-in';

/** What the tab keeps in session storage while it is at the issuer. */
interface SignInAttempt {
  provider: DiscoveredIssuer;
  verifier: string;
  state: string;
  nonce: string;
  /** The dashboard's page to return to. */
  hash: string;
}

/** The first half: sends the tab to the issuer. */
export async function beginIssuerSignIn(issuer: Issuer): Promise<void> {
  if (!isSecureContext) throw new Error('Signing in with an issuer needs this page to be on HTTPS or localhost');

  const provider = await discoverIssuer(issuer).catch((error: unknown) => {
    throw signInErrorOf(issuer, error);
  });
  const attempt: SignInAttempt = {
    provider,
    verifier: oauth.generateRandomCodeVerifier(),
    state: oauth.generateRandomState(),
    nonce: oauth.generateRandomNonce(),
    hash: location.hash || '#/',
  };
  const url = await buildAuthorizationUrl(attempt);

  sessionStorage.setItem(ATTEMPT_STORAGE_KEY, JSON.stringify(attempt));
  location.assign(url);
}

/**
 * The second half: exchanges the issuer's code for tokens, and returns to the page where the sign-in began.
 * It does nothing unless the issuer has just redirected the tab back here.
 */
export async function finishIssuerSignIn(): Promise<void> {
  const callbackParams = new URLSearchParams(location.search);
  if (!callbackParams.has('code') && !callbackParams.has('error')) return;

  const attempt = JSON.parse(sessionStorage.getItem(ATTEMPT_STORAGE_KEY) ?? 'null') as SignInAttempt | null;
  sessionStorage.removeItem(ATTEMPT_STORAGE_KEY);

  // The first call takes the code out of the address and the history. The second notifies the router, with no reload.
  history.replaceState(null, '', redirectUri());
  location.replace(attempt?.hash ?? '#/');
  if (!attempt) throw new Error('That sign-in did not begin in this tab, or is over. Please sign in again.');

  try {
    const grant = await exchangeCode(attempt, callbackParams);
    storeGrant(attempt.provider, grant);
  } catch (error) {
    throw signInErrorOf(attempt.provider.issuer, error);
  }
  localStorage.removeItem(MUST_LOG_IN_STORAGE_KEY);
}

/**
 * Makes the issuer ask for a login at the next sign-in. The issuer's own session outlasts the dashboard's,
 * and would otherwise sign the next person at this browser in as the previous person.
 */
export function requireLogInNextTime(): void {
  localStorage.setItem(MUST_LOG_IN_STORAGE_KEY, 'true');
}

function redirectUri(): string {
  return location.origin + location.pathname;
}

async function buildAuthorizationUrl({ provider, verifier, state, nonce }: SignInAttempt): Promise<URL> {
  const parameters = {
    response_type: 'code',
    client_id: provider.issuer.clientId,
    redirect_uri: redirectUri(),
    scope: provider.issuer.scopes,
    code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
    code_challenge_method: 'S256',
    state,
    nonce,
  };

  const url = new URL(provider.server.authorization_endpoint ?? '');
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
  if (localStorage.getItem(MUST_LOG_IN_STORAGE_KEY) !== null) url.searchParams.set('prompt', 'login');
  return url;
}

async function exchangeCode(
  attempt: SignInAttempt,
  callbackParams: URLSearchParams,
): Promise<oauth.TokenEndpointResponse> {
  const { issuer, server, client } = attempt.provider;
  const validatedParams = oauth.validateAuthResponse(server, client, callbackParams, attempt.state);
  const response = await oauth.authorizationCodeGrantRequest(
    server,
    client,
    oauth.None(),
    validatedParams,
    redirectUri(),
    attempt.verifier,
    requestOptionsFor(issuer),
  );
  return oauth.processAuthorizationCodeResponse(server, client, response, { expectedNonce: attempt.nonce });
}
