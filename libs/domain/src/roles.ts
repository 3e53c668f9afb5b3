import { z } from 'zod';

export const Role = z.enum(['viewer', 'operator', 'admin', 'worker', 'agent']);
export type Role = z.infer<typeof Role>;
