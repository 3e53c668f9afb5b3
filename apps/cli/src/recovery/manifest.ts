import { Position } from '@wakeline/domain';
import { z } from 'zod';
import { FormatVersion } from '../files.js';

export const MANIFEST = 'manifest.json';

const Digest = z.string().regex(/^[\da-f]{64}$/, 'must be 64 hex digits');

const Segment = z.object({
  file: z.string().regex(/^events\/[\w-]+\.jsonl\.gz$/, 'must be a file in events/'),
  /** It has the messages after this position, up to `through`. */
  after: Position,
  through: Position,
  count: z.int(),
  sha256: Digest,
});
export type Segment = z.infer<typeof Segment>;

export const Manifest = z.object({
  format: z.literal('wakeline-backup'),
  version: FormatVersion,
  /** The last message, by which a later run knows that it extends the same log. */
  last: z.object({ position: Position, sha256: Digest }).nullable(),
  segments: z.array(Segment),
  /** Those that an event names and that were not in the log's store. */
  missingBlobs: z.array(z.string()).default([]),
  /** By subject, the position of each tombstone whose earlier events may still be in the segments. */
  erasing: z.record(z.string(), Position).optional(),
});
export type Manifest = z.infer<typeof Manifest>;
