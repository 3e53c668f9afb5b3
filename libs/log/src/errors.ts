import { JetStreamApiCodes, JetStreamApiError } from '@nats-io/jetstream';
import { messageOf, WakelineError } from '@wakeline/domain';

/** JetStream's codes for a conditional write that lost its race. */
export const CONFLICT_CODES: readonly number[] = [
  JetStreamApiCodes.StreamWrongLastSequence,
  JetStreamApiCodes.StreamWrongLastSequenceUnknown,
];

/** JetStream's codes for a write past the account's limit, and past the server's. */
export const FULL_CODES: readonly number[] = [10002, 10023];

export function logAway(cause: unknown): WakelineError {
  return new WakelineError('unavailable', `The log is not available: ${messageOf(cause)}`, {
    cause,
    reason: 'log_away',
  });
}

export function appendRefused(why: string): WakelineError {
  return new WakelineError('unavailable', `The log refused the event: ${why}`, { reason: 'log_away' });
}

export function storeFull(): WakelineError {
  const detail =
    'The JetStream store is full, so Wakeline only stops work, revokes tokens and erases. ' +
    "Make room on its disk, raise max_file_store in nats-server's settings, or delete what is no longer needed";
  return new WakelineError('unavailable', detail, { reason: 'store_full' });
}

export function writeFailure(cause: unknown): WakelineError {
  return cause instanceof JetStreamApiError && FULL_CODES.includes(cause.code) ? storeFull() : logAway(cause);
}

export function isConflict(error: unknown): boolean {
  return error instanceof JetStreamApiError && CONFLICT_CODES.includes(error.code);
}

/** For a `catch` around a call to a stream that is made only when it is first needed. */
export function unlessNoStream(error: unknown): undefined {
  if (error instanceof JetStreamApiError && error.code === JetStreamApiCodes.StreamNotFound) return undefined;
  throw logAway(error);
}
