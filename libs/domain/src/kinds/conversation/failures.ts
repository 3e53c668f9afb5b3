import { z } from 'zod';

/** What can go wrong with a conversation's agent. Each value is the `reason` of an error, or of an `error` message. */
export const FailureReason = z.enum([
  'CREATION_FAILED',
  'INITIALIZATION_FAILED',
  'MESSAGE_PROCESSING_FAILED',
  'PERSISTENCE_FAILED',
  'LOAD_FAILED',
  'COMMUNICATION_FAILED',
  'CAPABILITY_NOT_FOUND',
  'UNAUTHORIZED',
]);
export type FailureReason = z.infer<typeof FailureReason>;
