import { isSpanContextValid, SpanStatusCode, trace } from '@opentelemetry/api';
import { messageOf, type OrderVerb } from '@wakeline/domain';
import { destination, pino } from 'pino';
import type { Logger } from './options.js';

const VERB_FORMS: Record<OrderVerb, { present: string; past: string }> = {
  start: { present: 'starting', past: 'started' },
  stop: { present: 'stopping', past: 'stopped' },
  pause: { present: 'pausing', past: 'paused' },
  resume: { present: 'resuming', past: 'resumed' },
};

/** Writes an agent's log lines and OpenTelemetry spans, each marked with the agent's identity. */
export class AgentTelemetry {
  constructor(
    private readonly agent: { id: string; name: string; version: string },
    private readonly logger: Logger = stderrLogger(),
  ) {}

  log(level: keyof Logger, message: string, error?: unknown): void {
    const { id, name, version } = this.agent;
    const fields = {
      agent_id: id,
      agent_name: name,
      agent_version: version,
      ...activeTraceFields(),
      ...(error !== undefined && { error: messageOf(error) }),
    };
    // In these lines and in the spans, "lifecycle" means the agent's own, and not the service of that name.
    this.logger[level](fields, `lifecycle: ${message}`);
  }

  /** Runs a start, stop, pause or resume in a span of its own, and logs its beginning and its end. */
  traceOperation(verb: OrderVerb, operation: () => Promise<void>): Promise<void> {
    const attributes = { 'agent.id': this.agent.id, 'agent.name': this.agent.name };
    return trace.getTracer('wakeline').startActiveSpan(`lifecycle.${verb}`, { attributes }, async (span) => {
      const { present, past } = VERB_FORMS[verb];
      try {
        this.log('info', `${present} agent`);
        await operation();
        this.log('info', `${past} agent`);
      } catch (error) {
        span.recordException(error as Error);
        span.setStatus({ code: SpanStatusCode.ERROR, message: messageOf(error) });
        this.log('error', `failed to ${verb} agent`, error);
        throw error;
      } finally {
        span.end();
      }
    });
  }
}

let sharedStderrLogger: Logger | undefined;

/** All agents that have no logger of their own share this one, which is created on first use. */
function stderrLogger(): Logger {
  sharedStderrLogger ??= pino(destination({ fd: 2, sync: true }));
  return sharedStderrLogger;
}

/** The fields that link a log line to the active span, if there is one. */
function activeTraceFields(): object {
  const span = trace.getActiveSpan()?.spanContext();
  if (!span || !isSpanContextValid(span)) return {};
  return { trace_id: span.traceId, span_id: span.spanId };
}
