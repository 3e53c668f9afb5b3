import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { exportJWK, generateKeyPair } from 'jose';
import Provider, { type Configuration } from 'oidc-provider';
import { defer } from './scope.js';

export const CLIENT_ID = 'dashboard';

const LOG_IN_PAGE = `<!doctype html><title>Log in</title><link rel="icon" href="data:,">
<form><label>Account <input name="account"></label><button>Log in</button><button name="deny">Deny</button></form>`;

export interface OidcProvider {
  url: string;
  provider: Provider;
  /** A test may change these for the sign-ins that follow. */
  options: { idTokenSeconds: number; givesRefreshTokens: boolean };
}

/**
 * Starts a real OpenID provider with one public client. Any account name can log in, and the parts after its dots are
 * its groups: `ada.admins` is in `admins`.
 */
export async function startOidcProvider(redirectUri: string): Promise<OidcProvider> {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const options = { idTokenSeconds: 600, givesRefreshTokens: true };
  const provider = new Provider(url, await configuration(redirectUri, options));
  const serve = provider.callback();
  server.on('request', (request, response) => {
    if (request.url?.startsWith('/interaction/')) void logIn(provider, request, response);
    else void serve(request, response);
  });
  return { url, provider, options };
}

async function configuration(redirectUri: string, options: OidcProvider['options']): Promise<Configuration> {
  const { privateKey } = await generateKeyPair('RS256', { extractable: true });
  return {
    clients: [
      {
        client_id: CLIENT_ID,
        token_endpoint_auth_method: 'none',
        grant_types: ['authorization_code', 'refresh_token'],
        redirect_uris: [redirectUri],
      },
    ],
    jwks: { keys: [await exportJWK(privateKey)] },
    claims: { email: ['email'], profile: ['groups'] },
    conformIdTokenClaims: false,
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.com`, groups: sub.split('.').slice(1) }),
    }),
    features: { devInteractions: { enabled: false }, revocation: { enabled: true, allowedPolicy: () => true } },
    pkce: { required: () => true },
    issueRefreshToken: () => options.givesRefreshTokens,
    clientBasedCORS: (_, origin) => origin === new URL(redirectUri).origin,
    ttl: {
      IdToken: () => options.idTokenSeconds,
      AccessToken: 600,
      RefreshToken: 600,
      Grant: 600,
      Interaction: 600,
      Session: 600,
    },
  };
}

/** Serves the login form, and takes its answer. The provider's own login pages would load a font from another site. */
async function logIn(provider: Provider, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const form = new URLSearchParams(request.url?.split('?')[1]);
  const accountId = form.get('account');
  if (form.has('deny')) {
    const refusal = { error: 'access_denied', error_description: 'The person said no' };
    return provider.interactionFinished(request, response, refusal);
  }
  if (!accountId) {
    response.setHeader('content-type', 'text/html').end(LOG_IN_PAGE);
    return;
  }

  const grant = new provider.Grant({ accountId, clientId: CLIENT_ID });
  grant.addOIDCScope('openid profile email');
  const consent = { grantId: await grant.save() };
  return provider.interactionFinished(request, response, { login: { accountId }, consent });
}
