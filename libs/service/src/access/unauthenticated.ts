import { WakelineError, type Caller } from '@wakeline/domain';

/**
 * The error for a missing or unacceptable token. If the token is genuine, and only expired or revoked, then its caller
 * is known, and the denial is audited.
 */
export class Unauthenticated extends WakelineError {
  constructor(
    reason: 'no_token' | 'invalid_token' | 'token_expired' | 'token_revoked',
    detail: string,
    readonly caller?: Caller,
  ) {
    super('unauthenticated', detail, { reason });
  }
}

/** An unknown id and a wrong secret get the same error, so that nobody can find out which ids exist. */
export function unknownToken(): Unauthenticated {
  return new Unauthenticated('invalid_token', 'The token is not one that this Wakeline knows');
}
