import { z } from 'zod';

export const Role = z.enum(['viewer', 'operator', 'admin', 'worker', 'agent']);
export type Role = z.infer<typeof Role>;

/** What a command or a query asks of its caller. A `runner` is a worker, or an operator that is its own run's worker. */
export type Need = Role | 'runner';

/** Admins and workers may read and command what any owner has. */
export function servesAllOwners(role: Role | null | undefined): boolean {
  return role === 'admin' || role === 'worker';
}
