import type { RequestListener } from 'node:http';
import { pino, type DestinationStream, type Logger } from 'pino';
import { collectDefaultMetrics, Counter, Histogram, Registry } from 'prom-client';
import type { Config } from './config.js';
import { traceFields } from './tracing.js';

const LATENCY_BUCKETS_SECONDS = [0.001, 0.005, 0.025, 0.1, 0.5, 1, 2.5, 10];

/** Returns the reason why something is not ready, or undefined if it is ready. */
export type ReadinessCheck = () => string | undefined;

/**
 * What the services in one process share: the configuration, the logger, the metrics and the readiness checks. A pod
 * runs one service, and `wakeline dev` runs them all.
 */
export class Host {
  readonly logger: Logger;
  readonly metrics = new Registry();
  readonly readinessChecks = new Map<string, ReadinessCheck>();
  /** The status pages that a worker serves under `/worker/`, by name. Each checks the `Authorization` header itself. */
  readonly pages = new Map<string, (authorization: string | undefined) => Promise<object>>();
  /** By the beginning of a path, the listeners that take its requests ahead of Nest. The model proxy is one. */
  readonly mounts = new Map<string, RequestListener>();
  /** It is aborted when the process begins to stop. */
  readonly draining = new AbortController();

  readonly requests = this.counter('requests', 'Commands and queries answered, by outcome', ['service', 'code']);
  readonly latency = this.histogram('request', 'Time to answer a command or query', ['service']);
  readonly commands = this.counter('commands', 'Commands answered, by outcome', ['kind', 'verb', 'code']);
  readonly commandLatency = this.histogram('command', 'Time to answer a command', ['kind']);
  readonly denials = this.counter('denials', 'Requests that the access check refused', ['code']);
  readonly overloads = this.counter('overload_refusals', 'Requests turned away under overload', ['service']);

  constructor(
    readonly config: Config,
    destination?: DestinationStream,
  ) {
    const level = config.logLevel ?? 'info';
    this.logger = pino({ level, timestamp: pino.stdTimeFunctions.isoTime, mixin: () => traceFields() }, destination);
    if (config.unknownVariables.length > 0) {
      this.logger.warn({ error: config.unknownVariables.join(', ') }, 'these are no settings');
    }
    this.readinessChecks.set('process', () => (this.draining.signal.aborted ? 'it is stopping' : undefined));
    collectDefaultMetrics({ register: this.metrics, eventLoopMonitoringPrecision: 100 });
  }

  counter(name: string, help: string, labelNames: string[] = []): Counter {
    return new Counter({ name: `wakeline_${name}_total`, help, labelNames, registers: [this.metrics] });
  }

  private histogram(name: string, help: string, labelNames: string[]): Histogram {
    const registers = [this.metrics];
    return new Histogram({
      name: `wakeline_${name}_duration_seconds`,
      help,
      labelNames,
      buckets: LATENCY_BUCKETS_SECONDS,
      registers,
    });
  }

  /** The readiness checks that fail, each as its name and its reason. */
  failingChecks(): string[] {
    return [...this.readinessChecks].flatMap(([name, check]) => {
      const reason = check();
      return reason === undefined ? [] : [`${name}: ${reason}`];
    });
  }
}
