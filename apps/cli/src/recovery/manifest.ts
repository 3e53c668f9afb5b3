import { Position } from '@wakeline/domain';
import { z } from 'zod';
import { FormatVersion } from '../files.js';

export const MANIFEST_FILE = 'manifest.json';

const Digest = z.string().regex(/^[\da-f]{64}$/, 'must be 64 hex digits');

/** One gzipped file of the log's entries. */
const Segment = z.object({
  file: z.string().regex(/^events\/[\w-]+\.jsonl\.gz$/, 'must be a file in events/'),
  /** The segment has the entries after this position, up to and including `through`. */
  after: Position,
  through: Position,
  count: z.int(),
  /** The digest of the compressed file. */
  sha256: Digest,
});
export type Segment = z.infer<typeof Segment>;

/** The table of contents of a backup's folder. docs/internals/formats.md describes the format. */
export const Manifest = z.object({
  format: z.literal('wakeline-backup'),
  version: FormatVersion,
  /** The last entry. A later backup looks for this entry in the log, to be sure that it is the same log. */
  last: z.object({ position: Position, sha256: Digest }).nullable(),
  segments: z.array(Segment),
  /** The blobs that an event refers to, but that were missing from the log's blob store or damaged. */
  missingBlobs: z.array(z.string()).default([]),
  /** The deleted entities whose earlier events may still be in the segments: each tombstone's position, by subject. */
  erasing: z.record(z.string(), Position).optional(),
});
export type Manifest = z.infer<typeof Manifest>;
