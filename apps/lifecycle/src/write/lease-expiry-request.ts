import { unchanged, type Cause, type Decision, type Kind } from '@wakeline/domain';
import { SWEEPER_ORIGIN, type CommandRequest } from './request.js';

/** The command that ends a lease: for its holder's silence, or because of a restore. */
export function leaseExpiryRequest(kind: Kind, id: string, lease: string, restore?: Cause): CommandRequest {
  const decide = (state: unknown): Decision => kind.lease?.expire(state, lease, restore) ?? unchanged;
  return { kind, id, verb: 'expire', command: { decide }, input: { lease }, origin: SWEEPER_ORIGIN };
}
