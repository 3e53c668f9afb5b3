// Interprets the errors of requests to MCP servers: whether a tool call ran, and what to tell the model or the user.
import { types } from 'node:util';
import {
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SseError,
  UnsupportedProtocolVersionError,
} from '@modelcontextprotocol/client';
import { messageOf } from '@wakeline/domain';

/**
 * The JSON-RPC error code that Wakeline's transport gives a request whose stream ended with no answer. No server sends
 * it.
 */
export const ANSWER_LOST_CODE = -1_000_000;

const UNREACHABLE_CODES = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'];

/**
 * The protocol prescribes 404 for a session that the server doesn't know, and its own reference server answers 400.
 * After a 401 or 403, a key file may have a newer token.
 */
const STATUSES_OF_REJECTED_SESSION = [400, 401, 403, 404];

/**
 * What a failed request shows about the tool call in it.
 * - `answered`: the server dealt with the call, and the session is still valid.
 * - `not-run`: the call was turned away before any tool saw it, and may succeed in a new session.
 * - `may-have-run`: no answer came, so nobody knows whether the tool ran.
 */
export type ToolCallOutcome = 'answered' | 'not-run' | 'may-have-run';

export function callOutcomeOf(error: unknown): ToolCallOutcome {
  const status = httpStatusOf(error);
  if (status && STATUSES_OF_REJECTED_SESSION.includes(status)) return 'not-run';
  if (status) return status < 500 ? 'answered' : 'may-have-run';

  if (error instanceof UnsupportedProtocolVersionError || isUnreachable(error)) return 'not-run';
  if (error instanceof ProtocolError) return error.code === ANSWER_LOST_CODE ? 'may-have-run' : 'answered';
  return error instanceof SdkError && error.code !== SdkErrorCode.ConnectionClosed ? 'answered' : 'may-have-run';
}

/**
 * Describes an error in a clause that can follow the server's name, as in "The MCP server wiki failed: it answered…".
 */
export function describeError(error: unknown): string {
  const status = httpStatusOf(error);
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
  // The message of `fetch` itself is only "fetch failed".
  return messageOf(rootCauseOf(error));
}

export function httpStatusOf(error: unknown): number | undefined {
  if (error instanceof SseError) return error.code;
  return error instanceof SdkHttpError ? error.status : undefined;
}

/** Whether no connection was made, so that the server saw nothing of the request. */
export function isUnreachable(error: unknown): boolean {
  const rootCause = rootCauseOf(error) as NodeJS.ErrnoException | undefined;
  return UNREACHABLE_CODES.includes(rootCause?.code ?? '');
}

function rootCauseOf(error: unknown): unknown {
  return types.isNativeError(error) && types.isNativeError(error.cause) ? rootCauseOf(error.cause) : error;
}
