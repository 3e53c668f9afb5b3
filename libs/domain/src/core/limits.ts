/** The limits on input that every kind shares. Each number is a maximum. */
export const LIMITS = {
  /** @limit requests A name, a version, a label's key or value, or an id in a header. */
  nameChars: 256,
  /** @limit requests A reason, a description or a metadata value. */
  textChars: 4096,
  /** @limit requests An agent's capabilities, its labels, or one capability's metadata. */
  mapEntries: 64,
  /** @limit requests How deep the lists and objects of a request nest. */
  nesting: 32,
  /** @limit requests The items and fields of a request, at any depth. */
  jsonValues: 50_000,
  /** @limit requests The items on one page of a list. */
  pageItems: 1000,
  /** @limit requests The body of a request over HTTP. */
  httpBytes: 16 * 1024 * 1024,
  /** @limit requests The body of a message over NATS. */
  messageBytes: 512 * 1024,
} as const;

/** The values that a numeric setting accepts, and its default. */
export interface NumberRange {
  readonly min: number;
  readonly max: number;
  readonly defaultValue: number;
}

/** How long a lease's holder may send no heartbeat before the lease expires. */
export const TTL_MS: NumberRange = { min: 1000, max: 3_600_000, defaultValue: 10_000 };

type WorkerSetting = 'maxAgents' | 'maxRuns' | 'idleMs' | 'ttlMs' | 'graceMs';

/** A worker's numeric settings. `Worker` takes them as options, and `wakeline serve` from the environment. */
export const WORKER_RANGES: Readonly<Record<WorkerSetting, NumberRange>> = {
  maxAgents: { min: 1, max: 10_000, defaultValue: 10 },
  maxRuns: { min: 1, max: 10_000, defaultValue: 10 },
  idleMs: { min: 0, max: 86_400_000, defaultValue: 300_000 },
  ttlMs: TTL_MS,
  graceMs: { min: 0, max: 3_600_000, defaultValue: 10_000 },
};
