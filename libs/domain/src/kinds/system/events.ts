import { z } from 'zod';
import { Position, type ChangeOf } from '../../core/index.js';

/** The schemas of the system's events, which record what was done to the log itself. */
export const events = {
  /** The log was restored up to `position`. Every earlier lease is void, and workers may claim no work. */
  restored: z.object({
    position: Position,
    /** How many positions were empty in the backup, with no erasure, removal or restore to explain them. */
    empty: z.int().optional(),
  }),
  /**
   * An admin chose to continue without the events that the log has lost. `lost` counts the positions that are empty,
   * and `detail` describes the loss as `doctor` did.
   */
  accepted: z.object({ lost: z.int(), detail: z.string().optional(), reason: z.string().optional() }),
  /** An admin let workers claim work again after a restore. */
  released: z.object({ reason: z.string().optional() }),
  /** A foreign message was deleted from the log. Its body is not kept, since it may be anything. */
  removed: z.object({
    position: Position,
    /** This is the NATS subject that the message was stored under. */
    subject: z.string(),
    /** `sha256` and `size` are the hash and the number of bytes of the message's body. */
    sha256: z.string(),
    size: z.int(),
    reason: z.string().optional(),
  }),
};
export type SystemChange = ChangeOf<typeof events>;
