import * as oauth from 'oauth4webapi';

const TIMEOUT_MS = 10_000;

/** An OIDC issuer that people can sign in with, as the gateway lists it. */
export interface Issuer {
  name: string;
  url: string;
  clientId: string;
  scopes: string;
  /** The origins that the content security policy lets this page reach. */
  origins: string[];
}

/** An issuer with its endpoints, which is all that a request to it needs. */
export interface Provider {
  issuer: Issuer;
  server: oauth.AuthorizationServer;
  client: oauth.Client;
}

export async function listIssuers(): Promise<Issuer[]> {
  const response = await fetch('sign-in.json');
  if (!response.ok) throw new Error(`sign-in.json answered HTTP ${response.status}`);
  const { issuers } = (await response.json()) as { issuers: Issuer[] };
  return issuers;
}

export async function discover(issuer: Issuer): Promise<Provider> {
  const url = new URL(issuer.url);
  const response = await oauth.discoveryRequest(url, requestOptions(issuer));
  const server = await oauth.processDiscoveryResponse(url, response);
  if (!server.authorization_endpoint || !server.token_endpoint)
    throw new Error('it does not offer the authorization code flow');
  const { origin } = new URL(server.token_endpoint);
  if (!issuer.origins.includes(origin))
    throw new Error(`its token endpoint is at ${origin}, which an admin must set as the issuer's TOKEN_ORIGIN`);
  return { issuer, server, client: { client_id: issuer.clientId } };
}

/** The gateway takes an `http://` issuer only on loopback. */
export function requestOptions(issuer: Issuer): oauth.HttpRequestOptions<string, unknown> {
  return { signal: AbortSignal.timeout(TIMEOUT_MS), [oauth.allowInsecureRequests]: issuer.url.startsWith('http:') };
}

/** Says why a sign-in failed, in the issuer's own words where it gave any. */
export function explain(issuer: Issuer, error: unknown): Error {
  const { host } = new URL(issuer.url);
  if (error instanceof oauth.AuthorizationResponseError || error instanceof oauth.ResponseBodyError) {
    const reason = error.error_description ? `${error.error_description} (${error.error})` : error.error;
    return new Error(`${host} refused the sign-in: ${reason}`);
  }
  if (error instanceof oauth.WWWAuthenticateChallengeError)
    return new Error(`${host} refused the sign-in: ${issuer.clientId} must be a public client, with no secret`);
  // A browser tells a page nothing more about a request that the network or CORS has stopped.
  if (error instanceof TypeError || error instanceof DOMException)
    return new Error(`${host} can't be reached, or allows no requests from ${location.origin}`);
  return new Error(`The sign-in with ${host} failed: ${(error as Error).message}`);
}
