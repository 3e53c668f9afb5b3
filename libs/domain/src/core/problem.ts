import { z } from 'zod';

const STATUS_OF = {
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

export type ErrorCode = keyof typeof STATUS_OF;

export const ErrorCode = z.enum(Object.keys(STATUS_OF) as ErrorCode[]);

export const Problem = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  code: ErrorCode,
  reason: z.string().optional().describe('A finer cause than the code. More may be added.'),
});
export type Problem = z.infer<typeof Problem>;

/** Reasons that are an answer in themselves, and no outage or overload. */
const LASTING = ['hour_spent', 'not_running', 'unhealthy', 'quarantined', 'newer_event', 'projection_stalled'];

/** Every failure that Wakeline reports, in a service or in the SDK. On the wire it is an RFC 9457 document. */
export class WakelineError extends Error {
  override readonly name: string = 'WakelineError';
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

  get status(): number {
    return STATUS_OF[this.code];
  }

  /** Whether the same request may succeed later with nothing else changed. */
  get transient(): boolean {
    return ['unavailable', 'timeout', 'rate_limited'].includes(this.code) && !LASTING.includes(this.reason ?? '');
  }

  toJSON(): Problem {
    const { code, status, message: detail, reason } = this;
    return { type: `urn:wakeline:problem:${code}`, title: code.replace('_', ' '), status, detail, code, reason };
  }
}

export function isError(error: unknown, codeOrReason: string): error is WakelineError {
  return error instanceof WakelineError && (error.code === codeOrReason || error.reason === codeOrReason);
}

/** For a `catch`: it throws any other error on. */
export function unless(codeOrReason: string): (error: unknown) => undefined {
  return (error) => {
    if (!isError(error, codeOrReason)) throw error;
  };
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

export function whyUnreadable(error: unknown): string {
  const { code } = error as { code?: string };
  return code === 'ENOENT' ? 'there is no such file' : code === 'EISDIR' ? 'it is a folder' : messageOf(error);
}

/** Quotes a caller's text for an error message: escaped, and short however long the text is. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 64 ? `${text.slice(0, 64)}…` : text);
}

export function notFound(kind: string, id: string): WakelineError {
  return new WakelineError('not_found', `There is no ${kind} ${id}`);
}
