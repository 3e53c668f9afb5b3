import { propagation, ROOT_CONTEXT, SpanKind, SpanStatusCode, type Span } from '@opentelemetry/api';
import { inSpan } from '@wakeline/service';
import type { FastifyReply } from 'fastify';

/** Answers a request in a span that continues its caller's trace. */
export function traced(reply: FastifyReply, route: string, answer: () => Promise<void>): Promise<void> {
  const { method, headers } = reply.request;
  const options = { kind: SpanKind.SERVER, attributes: { 'http.request.method': method, 'http.route': route } };
  const work = async (span: Span): Promise<void> => {
    await answer();
    span.setAttribute('http.response.status_code', reply.statusCode);
    if (reply.statusCode >= 500) span.setStatus({ code: SpanStatusCode.ERROR });
  };
  return inSpan(`${method} ${route}`, options, work, propagation.extract(ROOT_CONTEXT, headers));
}
