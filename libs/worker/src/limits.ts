import { totalmem } from 'node:os';
import { between, DEFAULT_POOL, Id, Provider, validate, WORKER_RANGES } from '@wakeline/domain';
import { processName } from '@wakeline/sdk';
import { z } from 'zod';

/** The options of a `Worker` that say which work it takes, how much at once, and how long it waits. */
export interface LimitOptions {
  /** The worker takes only the conversations and runs of this pool, and uses that pool's settings. */
  pool?: string | undefined;
  /** The most runs that the worker executes at once. 10 by default. */
  maxRuns?: number | undefined;
  /** The provider to use if nothing else names a provider. */
  fallback?: Provider | undefined;
  /** The most agents that the worker keeps, and so the most turns that it answers at once. 10 by default. */
  maxAgents?: number | undefined;
  /** An agent that has been idle this long is disposed of. 5 minutes by default. */
  idleMs?: number | undefined;
  /** Past this resident size, idle agents are disposed of. By default 80% of the memory that the process may use. */
  memoryBytes?: number | undefined;
  /** Another worker takes over a turn or a run after this long with no heartbeat. 10 s by default. */
  ttlMs?: number | undefined;
  /** How long `stop` lets turns and steps continue before it releases them. 10 s by default. */
  graceMs?: number | undefined;
  /** The wait before the first retry of a reply that could not be saved. 1 s by default. */
  saveBackoffMs?: number | undefined;
}

const DEFAULT_MEMORY_FRACTION = 0.8;

const ValidLimits = z.object({
  pool: Id.default(DEFAULT_POOL),
  fallback: Provider.optional(),
  maxAgents: rangeSchemaOf('maxAgents'),
  maxRuns: rangeSchemaOf('maxRuns'),
  idleMs: rangeSchemaOf('idleMs'),
  memoryBytes: z.number().positive().default(defaultMemoryBytes),
  ttlMs: rangeSchemaOf('ttlMs'),
  graceMs: rangeSchemaOf('graceMs'),
  saveBackoffMs: between(1, 60_000).default(1000),
});

/** The options with their defaults filled in. `worker` is the name under which the worker claims work. */
export type WorkerLimits = z.output<typeof ValidLimits> & { worker: string };

/** Validates the options, fills in the defaults, and gives the worker a name that no other worker has. */
export function limitsOf(options: LimitOptions): WorkerLimits {
  const worker = `${processName()}:${crypto.randomUUID().slice(0, 8)}`;
  return { ...validate(ValidLimits, options), worker };
}

function rangeSchemaOf(option: keyof typeof WORKER_RANGES): z.ZodDefault<z.ZodInt> {
  const { min, max, usual } = WORKER_RANGES[option];
  return between(min, max).default(usual);
}

function defaultMemoryBytes(): number {
  // Node reports 0 if nothing, such as a container, limits the process's memory.
  const processLimitBytes = process.constrainedMemory() || Infinity;
  return DEFAULT_MEMORY_FRACTION * Math.min(processLimitBytes, totalmem());
}
