import { pino, type DestinationStream, type Logger } from 'pino';
import { collectDefaultMetrics, Counter, Histogram, Registry } from 'prom-client';
import type { Config } from './config.js';

/** Says why something is not ready, or nothing if it is. */
export type ReadinessCheck = () => string | undefined;

/** What the services of one process share. A pod has one service, and `wakeline dev` has them all. */
export class Host {
  readonly logger: Logger;
  readonly metrics = new Registry();
  readonly checks = new Map<string, ReadinessCheck>();
  /** Aborted when the process begins to stop. */
  readonly draining = new AbortController();

  readonly requests = new Counter({
    name: 'wakeline_requests_total',
    help: 'Commands and queries answered, by outcome',
    labelNames: ['service', 'code'],
    registers: [this.metrics],
  });
  readonly latency = new Histogram({
    name: 'wakeline_request_duration_seconds',
    help: 'Time to answer a command or query',
    labelNames: ['service'],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10],
    registers: [this.metrics],
  });

  constructor(
    readonly config: Config,
    destination?: DestinationStream,
  ) {
    this.logger = pino({ level: config.logLevel ?? 'info', timestamp: pino.stdTimeFunctions.isoTime }, destination);
    this.checks.set('process', () => (this.draining.signal.aborted ? 'it is stopping' : undefined));
    collectDefaultMetrics({ register: this.metrics, eventLoopMonitoringPrecision: 100 });
  }

  /** The failing checks, each as a phrase. */
  unready(): string[] {
    return [...this.checks].flatMap(([name, check]) => {
      const why = check();
      return why === undefined ? [] : [`${name}: ${why}`];
    });
  }
}
