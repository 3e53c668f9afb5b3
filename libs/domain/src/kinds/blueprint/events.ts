import { z } from 'zod';
import type { ChangeOf } from '../../core/index.js';
import { Provenance, Verdict } from '../run/events.js';

export const Use = z.object({ outcome: Verdict, provenance: Provenance });

export const events = {
  published: z.object({
    version: z.int(),
    hash: z.string(),
    /** As JSON text, so that nothing in it is taken for a blob. */
    definition: z.string(),
    local: z.boolean().optional(),
  }),
  /** `settled` names earlier runs that will not be recorded again. */
  used: Use.extend({ settled: z.array(z.string()) }),
};
export type BlueprintChange = ChangeOf<typeof events>;

export type BlueprintVersion = z.infer<typeof events.published>;
