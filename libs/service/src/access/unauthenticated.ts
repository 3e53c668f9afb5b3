import { WakelineError, type Caller } from '@wakeline/domain';

/** A token that won't do. If it is genuine, and only expired or revoked, its caller is known, and the denial is audited. */
export class Unauthenticated extends WakelineError {
  constructor(
    reason: 'no_token' | 'invalid_token' | 'token_expired' | 'token_revoked',
    detail: string,
    readonly caller?: Caller,
  ) {
    super('unauthenticated', detail, { reason });
  }
}

/** The same for an unknown id as for a wrong secret. */
export function unknownToken(): Unauthenticated {
  return new Unauthenticated('invalid_token', 'The token is not one that this Wakeline knows');
}
