import { isSpanContextValid, trace } from '@opentelemetry/api';
import { HEADER, text, traceparentOf, validate } from '@wakeline/domain';
import { v4 as uuid } from 'uuid';
import type { CommandOptions } from './api.js';

const MAX_HEADER_CHARS = 256;
const PRINTABLE_ASCII = /^[ -~]+$/;
const HeaderValue = text(MAX_HEADER_CHARS).regex(PRINTABLE_ASCII, 'must be printable ASCII').optional();

/**
 * The headers that identify a command and link it to its causes. Every retry of a command must send the same headers,
 * so that Wakeline recognizes a duplicate by the command's id.
 */
export function buildCommandHeaders(options: CommandOptions): Record<string, string> {
  const correlationId = validate(HeaderValue, options.correlationId, 'correlationId');
  const causationId = validate(HeaderValue, options.causationId, 'causationId');
  const commandId = validate(HeaderValue, options.idempotencyKey, 'idempotencyKey') ?? uuid();
  return {
    [HEADER.commandId]: commandId,
    ...(correlationId && { [HEADER.correlationId]: correlationId }),
    ...(causationId && { [HEADER.causationId]: causationId }),
    ...buildTraceHeaders(),
  };
}

/** The header that makes a request part of the active OpenTelemetry trace, if there is one. */
export function buildTraceHeaders(): Record<string, string> {
  const span = trace.getActiveSpan()?.spanContext();
  if (!span || !isSpanContextValid(span)) return {};
  return { [HEADER.traceparent]: traceparentOf(span) };
}
