import { totalmem } from 'node:os';
import { between, DEFAULT_POOL, Id, Provider, validate, WORKER_RANGES } from '@wakeline/domain';
import { processName } from '@wakeline/sdk';
import { z } from 'zod';

export interface LimitOptions {
  /** It takes only the conversations and runs of this pool, with that pool's settings. */
  pool?: string | undefined;
  /** The most runs that it runs at once. 10 by default. */
  maxRuns?: number | undefined;
  /** The provider to use if nothing else names one. */
  fallback?: Provider | undefined;
  /** The most agents that it keeps, and so the most turns that it runs at once. 10 by default. */
  maxAgents?: number | undefined;
  /** An agent that has been idle this long is disposed of. 5 minutes by default. */
  idleMs?: number | undefined;
  /** Past this resident size, idle agents are disposed of. By default 80% of what the process may use. */
  memoryBytes?: number | undefined;
  /** Another worker takes a turn or a run over after this much silence. 10 s by default. */
  ttlMs?: number | undefined;
  /** How long `stop` lets turns and steps run on before it gives them back. 10 s by default. */
  graceMs?: number | undefined;
  /** The wait before a failed save's first retry. 1 s by default. */
  saveBackoffMs?: number | undefined;
}

function ranged(name: keyof typeof WORKER_RANGES): z.ZodDefault<z.ZodInt> {
  const { min, max, usual } = WORKER_RANGES[name];
  return between(min, max).default(usual);
}

const Limits = z.object({
  pool: Id.default(DEFAULT_POOL),
  fallback: Provider.optional(),
  maxAgents: ranged('maxAgents'),
  maxRuns: ranged('maxRuns'),
  idleMs: ranged('idleMs'),
  memoryBytes: z
    .number()
    .positive()
    .default(() => 0.8 * Math.min(process.constrainedMemory() || Infinity, totalmem())),
  ttlMs: ranged('ttlMs'),
  graceMs: ranged('graceMs'),
  saveBackoffMs: between(1, 60_000).default(1000),
});

export type Limits = z.output<typeof Limits> & { worker: string };

export function limitsOf(options: LimitOptions): Limits {
  const worker = `${processName()}:${crypto.randomUUID().slice(0, 8)}`;
  return { ...validate(Limits, options), worker };
}
