import { z } from 'zod';

export const LIMITS = {
  nameChars: 256,
  textChars: 4096,
  mapEntries: 64,
  nesting: 32,
  jsonValues: 50_000,
  pageItems: 1000,
  httpBytes: 16 * 1024 * 1024,
  messageBytes: 512 * 1024,
} as const;

export const TTL_MS = { min: 1000, max: 3_600_000, usual: 10_000 } as const;

/** A worker's numbers, which `Worker` takes as options and `serve` from the environment. */
export const WORKER_RANGES = {
  maxAgents: { min: 1, max: 10_000, usual: 10 },
  maxRuns: { min: 1, max: 10_000, usual: 10 },
  idleMs: { min: 0, max: 86_400_000, usual: 300_000 },
  ttlMs: TTL_MS,
  graceMs: { min: 0, max: 3_600_000, usual: 10_000 },
} as const;

export const Id = z
  .string()
  .regex(
    /^[A-Za-z0-9][A-Za-z0-9_-]{0,127}$/,
    'must be 1 to 128 characters: letters, digits, "_" and "-", starting with a letter or digit',
  );

/** Text that is no valid id is made into one. Its hash, in hex, keeps `a.b` and `a-b` apart. */
export function idFrom(text: string, hash: (text: string) => string): string {
  if (Id.safeParse(text).success) return text;
  const readable = text
    .replace(/[^A-Za-z0-9_-]+/g, '-')
    .replace(/^[_-]+/, '')
    .slice(0, 119);
  return `${readable || 'host'}-${hash(text).slice(0, 8)}`;
}

/** A text that is too long gets no further check, so that no pattern ever runs on one. */
export function text(maxChars: number): z.ZodString {
  return z.string().max(maxChars, { error: `must be at most ${maxChars} characters`, abort: true });
}

export const Name = text(LIMITS.nameChars).regex(/\S/, 'must not be empty');
export const Text = text(LIMITS.textChars);
export const Time = z.iso.datetime();
export const Position = z.int().min(0);

export function between(min: number, max: number): z.ZodInt {
  return z.int().min(min, `must be at least ${min}`).max(max, `must be at most ${max}`);
}

export function list<S extends z.ZodType>(item: S, most: number): z.ZodArray<S> {
  return z.array(item).max(most, `must have at most ${most} entries`);
}

type BoundedMap<S extends z.ZodType> = z.ZodType<Record<string, z.output<S>>, Record<string, z.input<S>>>;

/** A map whose entries are counted first. Zod's own record would check every one of them before its size. */
export function mapOf<S extends z.ZodType>(key: z.ZodString, value: S, most: number): BoundedMap<S> {
  const count = (map: Record<string, z.input<S>>, context: z.RefinementCtx): unknown => {
    const isTooLarge = typeof map === 'object' && map !== null && Object.keys(map).length > most;
    if (isTooLarge) context.addIssue(`must have at most ${most} entries`);
    return map;
  };
  return z.preprocess(count, z.record(key, value));
}

export function stringMap(key: z.ZodString, value: z.ZodString): BoundedMap<z.ZodString> {
  return mapOf(key, value, LIMITS.mapEntries);
}

export const TtlMs = between(TTL_MS.min, TTL_MS.max)
  .default(TTL_MS.usual)
  .describe('The lease ends after this much silence');

/** The name of a step, a skill, a memory, or a board's item or agent. */
export const Key = z.string().regex(/^[A-Za-z0-9][\w-]{0,63}$/, {
  error: 'must be 1 to 64 letters, digits, "_" and "-", starting with a letter or digit',
  // The checks of how a blueprint's names refer to each other would only repeat the fault.
  abort: true,
});
export const Variable = z
  .string()
  .regex(/^[A-Za-z_]\w{0,127}$/, 'must be the name of a variable, such as GITHUB_TOKEN');
export const Held = z.strictObject({ lease: Name.describe('The lease that claim gave') });

/** The pool of workers that serves whatever names no other. */
export const DEFAULT_POOL = 'default';
