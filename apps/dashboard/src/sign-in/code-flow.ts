import * as oauth from 'oauth4webapi';
import { storeGrant } from './credentials.js';
import { discover, explain, requestOptions, type Issuer, type Provider } from './issuer.js';

const ATTEMPT = 'wakeline.sign-in';
const MUST_LOG_IN = 'wakeline.must-log-in';

/** What the tab remembers while it is away at the issuer. */
interface Attempt {
  provider: Provider;
  verifier: string;
  state: string;
  nonce: string;
  /** The page that was asked for. */
  hash: string;
}

function redirectUri(): string {
  return location.origin + location.pathname;
}

/** The issuer's own session outlasts ours, and would let the next person at this browser in as the last one. */
export function requireLogInNextTime(): void {
  localStorage.setItem(MUST_LOG_IN, 'true');
}

/** Sends the tab to the issuer, for the authorization code flow with PKCE. */
export async function leaveForIssuer(issuer: Issuer): Promise<void> {
  if (!isSecureContext) throw new Error('Signing in with an issuer needs this page to be on HTTPS or localhost');
  const provider = await discover(issuer).catch((error: unknown) => Promise.reject(explain(issuer, error)));
  const attempt: Attempt = {
    provider,
    verifier: oauth.generateRandomCodeVerifier(),
    state: oauth.generateRandomState(),
    nonce: oauth.generateRandomNonce(),
    hash: location.hash || '#/',
  };
  const parameters = {
    response_type: 'code',
    client_id: issuer.clientId,
    redirect_uri: redirectUri(),
    scope: issuer.scopes,
    code_challenge: await oauth.calculatePKCECodeChallenge(attempt.verifier),
    code_challenge_method: 'S256',
    state: attempt.state,
    nonce: attempt.nonce,
    ...(localStorage.getItem(MUST_LOG_IN) !== null && { prompt: 'login' }),
  };
  const url = new URL(provider.server.authorization_endpoint ?? '');
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
  sessionStorage.setItem(ATTEMPT, JSON.stringify(attempt));
  location.assign(url);
}

/** If the issuer has just sent the tab back, trades its code for tokens, and returns to the page that was asked for. */
export async function returnFromIssuer(): Promise<void> {
  const answer = new URLSearchParams(location.search);
  if (!answer.has('code') && !answer.has('error')) return;
  const attempt = JSON.parse(sessionStorage.getItem(ATTEMPT) ?? 'null') as Attempt | null;
  sessionStorage.removeItem(ATTEMPT);
  // The first call takes the code out of the address and the history. The second tells the router, with no reload.
  history.replaceState(null, '', redirectUri());
  location.replace(attempt?.hash ?? '#/');
  if (!attempt) throw new Error('That sign-in did not begin in this tab, or is over. Please sign in again.');
  try {
    storeGrant(attempt.provider, await redeem(attempt, answer));
  } catch (error) {
    throw explain(attempt.provider.issuer, error);
  }
  localStorage.removeItem(MUST_LOG_IN);
}

async function redeem(attempt: Attempt, answer: URLSearchParams): Promise<oauth.TokenEndpointResponse> {
  const { issuer, server, client } = attempt.provider;
  const parameters = oauth.validateAuthResponse(server, client, answer, attempt.state);
  const response = await oauth.authorizationCodeGrantRequest(
    server,
    client,
    oauth.None(),
    parameters,
    redirectUri(),
    attempt.verifier,
    requestOptions(issuer),
  );
  return oauth.processAuthorizationCodeResponse(server, client, response, { expectedNonce: attempt.nonce });
}
