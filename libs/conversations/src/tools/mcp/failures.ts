import { types } from 'node:util';
import { ProtocolError, SdkError, SdkErrorCode, SdkHttpError, SseError } from '@modelcontextprotocol/client';
import { UnsupportedProtocolVersionError } from '@modelcontextprotocol/client';
import { messageOf } from '@wakeline/domain';

/** The code of the error that stands in for an answer whose stream ended without it. No server sends this code. */
export const ANSWER_LOST = -1_000_000;

const UNREACHABLE = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'];

/**
 * What a failed request says about the call in it.
 * - `answered`: the server dealt with the call, and the session is sound.
 * - `not-run`: the call was turned away before any tool saw it, and a new session may fare better.
 * - `unknown`: the call may have run.
 */
export type Outcome = 'answered' | 'not-run' | 'unknown';

export function outcomeOf(error: unknown): Outcome {
  const status = statusOf(error);
  // The protocol says 404 for a session that the server doesn't know, and its own reference server says 400.
  // After 401 or 403, a key file may have a newer token.
  if (status && [400, 401, 403, 404].includes(status)) return 'not-run';
  if (status) return status < 500 ? 'answered' : 'unknown';
  if (error instanceof UnsupportedProtocolVersionError || isUnreachable(error)) return 'not-run';
  if (error instanceof ProtocolError) return error.code === ANSWER_LOST ? 'unknown' : 'answered';
  return error instanceof SdkError && error.code !== SdkErrorCode.ConnectionClosed ? 'answered' : 'unknown';
}

export function statusOf(error: unknown): number | undefined {
  if (error instanceof SseError) return error.code;
  return error instanceof SdkHttpError ? error.status : undefined;
}

/** Whether no connection was made, so that the server saw nothing. */
export function isUnreachable(error: unknown): boolean {
  return UNREACHABLE.includes((rootCause(error) as NodeJS.ErrnoException | undefined)?.code ?? '');
}

export function describeFailure(error: unknown): string {
  const status = statusOf(error);
  if (status === 401) {
    return 'it answered HTTP 401. Give it a valid token in headers or tokenSecret; Wakeline does not sign in with OAuth';
  }
  if (status) return `it answered HTTP ${status}: ${messageOf(error)}`;
  if (error instanceof UnsupportedProtocolVersionError) {
    return `it speaks only versions of the protocol that Wakeline does not: ${error.supported.join(', ')}`;
  }
  if (error instanceof SdkError && error.code === SdkErrorCode.CapabilityNotSupported) {
    return 'it asked for input in the middle of the call, and Wakeline does not offer elicitation, sampling or roots';
  }
  // All that fetch itself says is "fetch failed".
  return messageOf(rootCause(error));
}

function rootCause(error: unknown): unknown {
  return types.isNativeError(error) && types.isNativeError(error.cause) ? rootCause(error.cause) : error;
}
