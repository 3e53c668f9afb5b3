import { isSpanContextValid, SpanStatusCode, trace } from '@opentelemetry/api';
import { messageOf, type OrderVerb } from '@wakeline/domain';
import { destination, pino } from 'pino';
import type { Logger } from './options.js';

const WORDS: Record<OrderVerb, [doing: string, done: string]> = {
  start: ['starting', 'started'],
  stop: ['stopping', 'stopped'],
  pause: ['pausing', 'paused'],
  resume: ['resuming', 'resumed'],
};

let standardLogger: Logger | undefined;

/** An agent's spans and log lines. */
export class Reporter {
  constructor(
    private readonly agent: { id: string; name: string; version: string },
    private readonly logger: Logger = (standardLogger ??= pino(destination({ fd: 2, sync: true }))),
  ) {}

  log(level: keyof Logger, phrase: string, error?: unknown): void {
    const { id, name, version } = this.agent;
    const span = trace.getActiveSpan()?.spanContext();
    const traced = span && isSpanContextValid(span) && { trace_id: span.traceId, span_id: span.spanId };
    const fields = { agent_id: id, agent_name: name, agent_version: version, ...traced };
    this.logger[level](error === undefined ? fields : { ...fields, error: messageOf(error) }, `lifecycle: ${phrase}`);
  }

  operation(verb: OrderVerb, work: () => Promise<void>): Promise<void> {
    const attributes = { 'agent.id': this.agent.id, 'agent.name': this.agent.name };
    return trace.getTracer('wakeline').startActiveSpan(`lifecycle.${verb}`, { attributes }, async (span) => {
      const [doing, done] = WORDS[verb];
      try {
        this.log('info', `${doing} agent`);
        await work();
        this.log('info', `${done} agent`);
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
