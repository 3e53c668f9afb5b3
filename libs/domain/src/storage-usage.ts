// What takes up an installation's disks, and how long the room for the log will last.
import { z } from 'zod';
import { QueryInput, type Query } from './core/index.js';

const SIZE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

/** The events of one kind. In a large log, the figures are estimated from a sample. */
export const KindUsage = z.object({ kind: z.string(), events: z.int(), bytes: z.int() });
export type KindUsage = z.infer<typeof KindUsage>;

export const StorageUsage = z.object({
  stores: z
    .object({ log: z.int(), blobs: z.int(), snapshots: z.int(), reserve: z.int() })
    .describe('The bytes of one copy of each stream in NATS'),
  freeBytes: z
    .int()
    .nullable()
    .describe("The room that NATS has left. Null if lifecycle can't read NATS's monitoring port"),
  bytesPerDay: z
    .number()
    .nullable()
    .describe('How fast the stores have grown, over up to a day. Null for the first 10 minutes after lifecycle starts'),
  daysLeft: z.number().nullable().describe('Null if the stores are not growing, or the rate or the room is unknown'),
  kinds: z
    .array(KindUsage)
    .describe('The events in the log by kind, the largest first. In a large log, they are estimated from a sample'),
  views: z
    .array(z.object({ name: z.string(), bytes: z.int() }))
    .describe("The bytes of each view's tables and indexes in Postgres, the largest first"),
});
export type StorageUsage = z.infer<typeof StorageUsage>;

export const storageQuery = {
  help: 'Show what uses the disks, and how many days are left at the present rate',
  role: 'admin',
  service: 'lifecycle',
  path: '',
  input: QueryInput,
  output: StorageUsage,
} as const satisfies Query;

/** A size for people, such as `1.5 MiB`. */
export function formatBytes(bytes: number): string {
  const exponent = SIZE_UNITS.findLastIndex((_, index) => bytes >= 1024 ** index);
  if (exponent < 1) return `${Math.round(bytes)} B`;
  return `${(bytes / 1024 ** exponent).toFixed(1)} ${SIZE_UNITS[exponent]}`;
}

/** Says in one sentence how fast the stores grow, and how long their room lasts. */
export function describeGrowth({ bytesPerDay, daysLeft }: Pick<StorageUsage, 'bytesPerDay' | 'daysLeft'>): string {
  if (bytesPerDay === null) return 'The rate of growth is known once lifecycle has run for 10 minutes';
  if (bytesPerDay <= 0) return 'The stores are not growing';
  const rate = `The stores grow by ${formatBytes(bytesPerDay)} a day`;
  if (daysLeft === null) return rate;
  return daysLeft < 2 ? `${rate}, which leaves under 2 days` : `${rate}, which leaves ${Math.floor(daysLeft)} days`;
}
