// Finds the OIDC issuers that people can sign in with, and their endpoints.

import * as oauth from 'oauth4webapi';

const REQUEST_TIMEOUT_MS = 10_000;

/** An issuer as the gateway lists it. */
export interface Issuer {
  name: string;
  url: string;
  clientId: string;
  scopes: string;
  /** The origins that the content security policy lets this page reach. */
  origins: string[];
}

/** An issuer with its endpoints, which is all that a request to the issuer needs. */
export interface DiscoveredIssuer {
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

/**
 * Reads the issuer's discovery document, and checks that this page can use it.
 * `signInErrorOf` completes the errors' sentences.
 */
export async function discoverIssuer(issuer: Issuer): Promise<DiscoveredIssuer> {
  const url = new URL(issuer.url);
  const response = await oauth.discoveryRequest(url, requestOptionsFor(issuer));
  const server = await oauth.processDiscoveryResponse(url, response);
  if (!server.authorization_endpoint || !server.token_endpoint) {
    throw new Error('it does not offer the authorization code flow');
  }

  const { origin } = new URL(server.token_endpoint);
  if (!issuer.origins.includes(origin)) {
    throw new Error(`its token endpoint is at ${origin}, which an admin must set as the issuer's TOKEN_ORIGIN`);
  }
  return { issuer, server, client: { client_id: issuer.clientId } };
}

export function requestOptionsFor(issuer: Issuer): oauth.HttpRequestOptions<string, unknown> {
  return {
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    // This is safe because the gateway accepts an `http://` issuer only on loopback.
    [oauth.allowInsecureRequests]: issuer.url.startsWith('http:'),
  };
}

/** An error that tells the person why a sign-in failed, in the issuer's own words if it gave any. */
export function signInErrorOf(issuer: Issuer, error: unknown): Error {
  const { host } = new URL(issuer.url);
  if (error instanceof oauth.AuthorizationResponseError || error instanceof oauth.ResponseBodyError) {
    const reason = error.error_description ? `${error.error_description} (${error.error})` : error.error;
    return new Error(`${host} refused the sign-in: ${reason}`);
  }
  if (error instanceof oauth.WWWAuthenticateChallengeError) {
    return new Error(`${host} refused the sign-in: ${issuer.clientId} must be a public client, with no secret`);
  }
  // A browser tells a page nothing more about a request that the network or CORS has stopped.
  if (error instanceof TypeError || error instanceof DOMException) {
    return new Error(`${host} can't be reached, or allows no requests from ${location.origin}`);
  }
  return new Error(`The sign-in with ${host} failed: ${(error as Error).message}`);
}
