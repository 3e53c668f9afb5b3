// Recognises JetStream's errors, and builds the errors that the stores throw to their callers.
import { JetStreamApiCodes, JetStreamApiError } from '@nats-io/jetstream';
import { messageOf, WakelineError } from '@wakeline/domain';

/** JetStream's codes for a conditional write that lost its race. */
export const CONFLICT_CODES: readonly number[] = [
  JetStreamApiCodes.StreamWrongLastSequence,
  JetStreamApiCodes.StreamWrongLastSequenceUnknown,
];

/** JetStream's codes for a write past the account's limit, and past the server's. */
export const FULL_CODES: readonly number[] = [10002, 10023];

/** The error for any failure to reach the log. A caller may try again. */
export function logAway(cause: unknown): WakelineError {
  return new WakelineError('unavailable', `The log is not available: ${messageOf(cause)}`, {
    cause,
    reason: 'log_away',
  });
}

export function appendRefusedError(description: string): WakelineError {
  return new WakelineError('unavailable', `The log refused the event: ${description}`, { reason: 'log_away' });
}

export function storeFull(): WakelineError {
  const detail =
    'The JetStream store is full, so Wakeline only stops work, revokes tokens and erases. ' +
    "Make room on its disk, raise max_file_store in nats-server's settings, or delete what is no longer needed";
  return new WakelineError('unavailable', detail, { reason: 'store_full' });
}

/** Turns whatever a write to JetStream threw into one of Wakeline's errors. */
export function writeErrorOf(cause: unknown): WakelineError {
  return cause instanceof JetStreamApiError && FULL_CODES.includes(cause.code) ? storeFull() : logAway(cause);
}

export function isMissingStream(error: unknown): boolean {
  return error instanceof JetStreamApiError && error.code === JetStreamApiCodes.StreamNotFound;
}

export function isConflict(error: unknown): boolean {
  return error instanceof JetStreamApiError && CONFLICT_CODES.includes(error.code);
}

/**
 * A `catch` handler for a call to a stream that is created only when it is first needed. A missing stream gives
 * `undefined`, and any other error is thrown as `unavailable`.
 */
export function ignoreMissingStream(error: unknown): undefined {
  if (isMissingStream(error)) return undefined;
  throw logAway(error);
}
