// The inputs and decisions of a blueprint's two commands:
// `publish` adds a version, and `record` counts a run's outcome.
import { z } from 'zod';
import { emit, Id, refuse, unchanged, type DecisionContext, type Decision } from '../../core/index.js';
import { provenanceOf, type RunRecord } from '../run/state.js';
import { Blueprint } from './definition.js';
import type { BlueprintChange } from './events.js';
import type { BlueprintRecord } from './state.js';

export const PublishBlueprintInput = z.strictObject({
  definition: Blueprint.describe('The blueprint'),
  local: z
    .boolean()
    .optional()
    .describe('Record a local version, as `wakeline run` does. It never replaces a version published without this'),
});

export type PublishFacts = { definitionHash: string };

/**
 * Adds a version, unless the definition is the current version already. `blueprint` is undefined for the first version.
 */
export function publish(
  blueprint: BlueprintRecord | undefined,
  { definition, local }: z.output<typeof PublishBlueprintInput>,
  { id, facts }: DecisionContext<PublishFacts>,
): Decision<BlueprintChange> {
  const { definitionHash: hash } = facts;
  if (definition.id !== id) return refuse('other_id', `definition.id must be ${id}, as in the command`, 'validation');

  // A local version need not become the current version, so any recent version with the same hash will do.
  if (local && findVersionByHash(blueprint, hash)) return unchanged;
  const isPublishedAlready = blueprint?.current.hash === hash && !blueprint.current.local;
  if (isPublishedAlready) return unchanged;

  const version = (blueprint?.versions ?? 0) + 1;
  return emit({ name: 'published', data: { version, hash, definition: JSON.stringify(definition), local } });
}

/** The number of the current or a recent version whose definition has this hash. */
export function findVersionByHash(blueprint: BlueprintRecord | undefined, hash: string): number | undefined {
  if (!blueprint) return undefined;
  if (blueprint.current.hash === hash) return blueprint.current.version;
  const [, version] = blueprint.known.findLast(([knownHash]) => knownHash === hash) ?? [];
  return version;
}

export const RecordBlueprintUseInput = z.strictObject({
  run: Id.describe('A run of the blueprint that has reflected'),
});

/**
 * Adds a run's outcome to the blueprint's record of use. All that is recorded comes from the run's own state.
 * Each run counts once, however late a retry comes: a run is recorded only while it is in the phase `reflecting`,
 * and the blueprint's `open` lists the recorded runs that may still be in that phase.
 */
export function recordUse(
  blueprint: BlueprintRecord,
  input: z.output<typeof RecordBlueprintUseInput>,
  { facts: { runs } }: DecisionContext<{ runs: RunRecord[] }>,
): Decision<BlueprintChange> {
  const run = runs.find(({ id }) => id === input.run);
  const provenance = run?.blueprint?.id === blueprint.id ? provenanceOf(run) : null;
  if (!run?.verdict || !provenance) {
    return refuse('not_reflected', `${input.run} is no run of ${blueprint.id} that has reflected`);
  }
  if (run.phase !== 'reflecting' || blueprint.open.includes(run.id)) return unchanged;

  // The runs that have left that phase can't be recorded again, so the blueprint may forget them.
  const settled = runs.filter(({ phase }) => phase !== 'reflecting').map(({ id }) => id);
  return emit({ name: 'used', data: { outcome: run.verdict.outcome, provenance, settled } }, run.origin);
}
