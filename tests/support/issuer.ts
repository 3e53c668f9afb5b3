import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { exportJWK, generateKeyPair, SignJWT, type JWTPayload } from 'jose';
import { defer } from './scope.js';

export interface Issuer {
  url: string;
  /** Signs a JWT for Wakeline that lasts ten minutes, unless the claims override that. */
  sign(claims: JWTPayload): Promise<string>;
}

/** Starts a minimal OIDC issuer on loopback. It has one key, which it publishes by discovery. */
export async function startIssuer(): Promise<Issuer> {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  const keys = [{ ...(await exportJWK(publicKey)), kid: 'only' }];
  const server = createServer((request, response) => {
    const body = request.url === '/keys' ? { keys } : { issuer: url, jwks_uri: `${url}/keys` };
    response.end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close());

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const sign = (claims: JWTPayload): Promise<string> =>
    new SignJWT({ iss: url, aud: ['wakeline'], exp: Math.floor(Date.now() / 1000) + 600, ...claims })
      .setProtectedHeader({ alg: 'ES256', kid: 'only' })
      .sign(privateKey);
  return { url, sign };
}
