import { z } from 'zod';

/**
 * What an operator can order an agent to do. This is in the core, and not with the agent kind,
 * because the queries for events, which every kind has, can filter by order.
 */
export const OrderVerb = z.enum(['start', 'stop', 'pause', 'resume']);
export type OrderVerb = z.infer<typeof OrderVerb>;
