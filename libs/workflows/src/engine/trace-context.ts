import { context, ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { parseTraceparent } from '@wakeline/domain';

/** Runs work so that its spans join the trace of the command that started the run, on whichever worker. */
export function inTraceOfStart<T>(traceparent: string | undefined, work: () => T): T {
  const startSpan = parseTraceparent(traceparent);
  return context.with(startSpan ? trace.setSpanContext(ROOT_CONTEXT, startSpan) : ROOT_CONTEXT, work);
}
