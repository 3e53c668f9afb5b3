import { messageOf, quote, type Caller } from '@wakeline/domain';
import { decodeJwt } from 'jose';
import type { Logger } from 'pino';
import type { IssuerConfig } from './issuer-config.js';
import { OidcVerifier } from './oidc.js';
import { Unauthenticated } from './unauthenticated.js';

/** Gives each JWT to the one issuer that it names. Issuers share no keys, rules or caches. */
export class Issuers {
  private readonly byUrl = new Map<string, OidcVerifier>();

  constructor(configs: IssuerConfig[], logger: Pick<Logger, 'warn'>) {
    for (const config of configs) {
      const otherNames = configs.filter((other) => other !== config).map(({ name }) => name);
      this.byUrl.set(config.issuer, new OidcVerifier(config, otherNames, logger));
    }
  }

  async identify(jwt: string, hash: string): Promise<Caller> {
    const url = claimedIssuerOf(jwt);
    const issuer = this.byUrl.get(url);
    if (issuer) return issuer.identify(jwt, hash);
    const detail = `The JWT is refused: its "iss" is ${quote(url)}, which is not an issuer that this Wakeline accepts`;
    throw new Unauthenticated('invalid_token', detail);
  }
}

/** The signature has not been checked yet, so the answer only says whose keys to check it with. */
function claimedIssuerOf(jwt: string): string {
  try {
    const { iss } = decodeJwt(jwt);
    return typeof iss === 'string' ? iss : '';
  } catch (error) {
    throw new Unauthenticated('invalid_token', `The JWT is refused: ${messageOf(error)}`);
  }
}
