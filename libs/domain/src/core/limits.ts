/** The limits on input that every kind shares. Each number is a maximum. */
export const LIMITS = {
  nameChars: 256,
  textChars: 4096,
  mapEntries: 64,
  /** How deep the lists and objects of a request may nest. */
  nesting: 32,
  /** How many items and fields a request may have, at any depth. */
  jsonValues: 50_000,
  pageItems: 1000,
  /** The size of an HTTP request's body. */
  httpBytes: 16 * 1024 * 1024,
  /** The size of a NATS message's body. */
  messageBytes: 512 * 1024,
} as const;

/** The values that a numeric setting accepts, and its default. */
export interface NumberRange {
  readonly min: number;
  readonly max: number;
  readonly usual: number;
}

/** How long a lease's holder may send no heartbeat before the lease expires. */
export const TTL_MS: NumberRange = { min: 1000, max: 3_600_000, usual: 10_000 };

type WorkerSetting = 'maxAgents' | 'maxRuns' | 'idleMs' | 'ttlMs' | 'graceMs';

/** A worker's numeric settings. `Worker` takes them as options, and `wakeline serve` from the environment. */
export const WORKER_RANGES: Readonly<Record<WorkerSetting, NumberRange>> = {
  maxAgents: { min: 1, max: 10_000, usual: 10 },
  maxRuns: { min: 1, max: 10_000, usual: 10 },
  idleMs: { min: 0, max: 86_400_000, usual: 300_000 },
  ttlMs: TTL_MS,
  graceMs: { min: 0, max: 3_600_000, usual: 10_000 },
};
