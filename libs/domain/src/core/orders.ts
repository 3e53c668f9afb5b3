import { z } from 'zod';

/** What an agent can be ordered to do. It is here because every kind's history can be filtered by it. */
export const OrderVerb = z.enum(['start', 'stop', 'pause', 'resume']);
export type OrderVerb = z.infer<typeof OrderVerb>;
