// Wakeline's one error class, the form that an error has on the wire, and helpers for building and catching errors.
import { z } from 'zod';

const HTTP_STATUS_BY_CODE = {
  validation: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  too_large: 413,
  rate_limited: 429,
  internal: 500,
  unavailable: 503,
  timeout: 504,
} as const;

/** The class of an error, which also gives its HTTP status. */
export type ErrorCode = keyof typeof HTTP_STATUS_BY_CODE;

export const ErrorCode = z.enum(Object.keys(HTTP_STATUS_BY_CODE) as ErrorCode[]);

/** An error as it is sent over HTTP or NATS: an RFC 9457 problem document. */
export const Problem = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  code: ErrorCode,
  reason: z.string().optional().describe('A finer cause than the code. More may be added.'),
});
export type Problem = z.infer<typeof Problem>;

const TRANSIENT_CODES = ['unavailable', 'timeout', 'rate_limited'];

/**
 * These reasons come with a transient code, but are a definite answer, and no outage or overload. A retry won't help.
 */
const NON_TRANSIENT_REASONS = [
  'hour_spent',
  'not_running',
  'unhealthy',
  'quarantined',
  'newer_event',
  'projection_stalled',
];

const MAX_QUOTED_CHARS = 64;

/** Every failure that Wakeline reports, in a service or in the SDK. On the wire it is a `Problem`. */
export class WakelineError extends Error {
  override readonly name: string = 'WakelineError';
  /** A finer cause than the code, such as `lease_lost`. */
  readonly reason: string | undefined;

  constructor(
    readonly code: ErrorCode,
    detail: string,
    options: ErrorOptions & { reason?: string | undefined } = {},
  ) {
    super(detail, options);
    this.reason = options.reason;
  }

  static from({ code, detail, reason }: Problem): WakelineError {
    return new WakelineError(code, detail, { reason });
  }

  /** The HTTP status. */
  get status(): number {
    return HTTP_STATUS_BY_CODE[this.code];
  }

  /** Whether the same request may succeed later with nothing else changed. */
  get transient(): boolean {
    return TRANSIENT_CODES.includes(this.code) && !NON_TRANSIENT_REASONS.includes(this.reason ?? '');
  }

  toJSON(): Problem {
    const { code, status, message: detail, reason } = this;
    return { type: `urn:wakeline:problem:${code}`, title: code.replace('_', ' '), status, detail, code, reason };
  }
}

/** Whether an error is a `WakelineError` with the given code or the given reason. */
export function isError(error: unknown, codeOrReason: string): error is WakelineError {
  return error instanceof WakelineError && (error.code === codeOrReason || error.reason === codeOrReason);
}

/** Builds a `catch` handler that ignores errors with the given code or reason, and rethrows any other error. */
export function ignoreError(codeOrReason: string): (error: unknown) => undefined {
  return (error) => {
    if (!isError(error, codeOrReason)) throw error;
  };
}

/** The message of any thrown value. */
export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** Explains in plain words why a file could not be read. */
export function whyFileUnreadable(error: unknown): string {
  const { code } = error as { code?: string };
  if (code === 'ENOENT') return 'there is no such file';
  if (code === 'EISDIR') return 'it is a folder';
  return messageOf(error);
}

/** Quotes a caller's text for an error message. The text is escaped, and truncated if it is long. */
export function quote(text: string): string {
  return JSON.stringify(text.length > MAX_QUOTED_CHARS ? `${text.slice(0, MAX_QUOTED_CHARS)}…` : text);
}

export function notFoundError(kind: string, id: string): WakelineError {
  return new WakelineError('not_found', `There is no ${kind} ${id}`);
}
