import { z } from 'zod';
import { Position, type ChangeOf } from '../../core/index.js';

export const events = {
  /** The log was restored up to `position`. Every earlier lease is void, and workers are held. */
  restored: z.object({
    position: Position,
    /** How many empty positions of the backup had nothing in it that explained them. */
    empty: z.int().optional(),
  }),
  /**
   * An admin chose to go on without the events that the log has lost. `lost` counts the positions that this left empty,
   * and `detail` describes the loss as `doctor` did.
   */
  accepted: z.object({ lost: z.int(), detail: z.string().optional(), reason: z.string().optional() }),
  released: z.object({ reason: z.string().optional() }),
  /** A message that was no event was deleted. Its body is not kept, since it may be anything. */
  removed: z.object({
    position: Position,
    subject: z.string(),
    sha256: z.string(),
    size: z.int(),
    reason: z.string().optional(),
  }),
};
export type SystemChange = ChangeOf<typeof events>;
