import type { Config } from '@wakeline/service';

/** What the dashboard needs to sign a person in with an OIDC issuer. None of it is secret. */
export interface SignInIssuer {
  name: string;
  url: string;
  clientId: string;
  scopes: string;
  /** Where the page finds the issuer's endpoints, and trades a code for tokens. */
  origins: string[];
}

/** The OIDC issuers that the dashboard offers for signing in: those that are configured with a client id. */
export function signInIssuers({ issuers }: Config): SignInIssuer[] {
  return issuers.flatMap(({ name, issuer, clientId, scopes, tokenOrigin }) => {
    if (!clientId) return [];
    const urls = tokenOrigin ? [issuer, tokenOrigin] : [issuer];
    const origins = urls.map((url) => new URL(url).origin);
    return { name, url: issuer, clientId, scopes, origins };
  });
}
