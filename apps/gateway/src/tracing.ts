import { propagation, ROOT_CONTEXT, SpanKind, SpanStatusCode, type Span } from '@opentelemetry/api';
import { inSpan } from '@wakeline/service';
import type { FastifyReply } from 'fastify';

/** Answers an HTTP request within an OpenTelemetry span, which continues the caller's trace. */
export function withRequestSpan(reply: FastifyReply, route: string, answer: () => Promise<void>): Promise<void> {
  const { method, headers } = reply.request;
  const options = { kind: SpanKind.SERVER, attributes: { 'http.request.method': method, 'http.route': route } };
  const answerInSpan = async (span: Span): Promise<void> => {
    await answer();
    span.setAttribute('http.response.status_code', reply.statusCode);
    if (reply.statusCode >= 500) span.setStatus({ code: SpanStatusCode.ERROR });
  };
  return inSpan(`${method} ${route}`, options, answerInSpan, propagation.extract(ROOT_CONTEXT, headers));
}
