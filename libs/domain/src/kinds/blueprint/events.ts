// The schemas of a blueprint's events.
// A blueprint's history has its versions, and the outcomes of the runs that used it.
import { z } from 'zod';
import type { ChangeOf } from '../../core/index.js';
import { Provenance, RunVerdict } from '../run/events.js';

/** The outcome of one run of the blueprint, and which run that was. */
export const BlueprintUse = z.object({ outcome: RunVerdict, provenance: Provenance });

export const events = {
  /** A version was added. */
  published: z.object({
    version: z.int(),
    /** This is the SHA-256 of the definition, as JSON with sorted keys. */
    hash: z.string(),
    /** The definition is stored as JSON text, so that nothing in it is mistaken for a blob reference. */
    definition: z.string(),
    /** Set for a version that `wakeline run` recorded. Such a version never replaces a version without this flag. */
    local: z.boolean().optional(),
  }),
  /** A run was recorded. `settled` lists earlier runs that can't be recorded again, and that the state may forget. */
  used: BlueprintUse.extend({ settled: z.array(z.string()) }),
};
export type BlueprintChange = ChangeOf<typeof events>;

export type BlueprintVersion = z.infer<typeof events.published>;
