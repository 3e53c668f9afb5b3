import { z } from 'zod';

/** What a caller's token may do. `access.ts` has the rules for each role. */
export const Role = z.enum(['viewer', 'operator', 'admin', 'worker', 'agent']);
export type Role = z.infer<typeof Role>;

/**
 * The role that a command or a query requires of its caller. No token has the role `runner`.
 * It admits workers, and also operators, because an operator who uses `wakeline run` is that run's worker.
 */
export type RequiredRole = Role | 'runner';

/** Whether a role may read and command every owner's entities, and not only the caller's own. */
export function servesAllOwners(role: Role | null | undefined): boolean {
  return role === 'admin' || role === 'worker';
}
