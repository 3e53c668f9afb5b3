import { z } from 'zod';
import { emit, Id, refuse, unchanged, type Context, type Decision } from '../../core/index.js';
import { provenanceOf, type RunRecord } from '../run/state.js';
import { Blueprint } from './definition.js';
import type { BlueprintChange } from './events.js';
import type { BlueprintRecord } from './state.js';

export const Publish = z.strictObject({
  definition: Blueprint.describe('The blueprint'),
  local: z
    .boolean()
    .optional()
    .describe("As `wakeline run` does: don't put it in the place of a version that was published without this"),
});

export type Hashed = { definitionHash: string };

export function versionOf(record: BlueprintRecord | undefined, hash: string): number | undefined {
  if (!record) return undefined;
  if (record.current.hash === hash) return record.current.version;
  return record.known.findLast(([known]) => known === hash)?.[1];
}

export function publish(
  record: BlueprintRecord | undefined,
  { definition, local }: z.output<typeof Publish>,
  { id, facts }: Context<Hashed>,
): Decision<BlueprintChange> {
  const { definitionHash: hash } = facts;
  if (definition.id !== id) return refuse('other_id', `definition.id must be ${id}, as in the command`, 'validation');
  if (local && versionOf(record, hash)) return unchanged;
  if (record?.current.hash === hash && !record.current.local) return unchanged;
  const version = (record?.versions ?? 0) + 1;
  return emit({ name: 'published', data: { version, hash, definition: JSON.stringify(definition), local } });
}

export const RecordUse = z.strictObject({ run: Id.describe('A run of it that has reflected') });

/** All that is recorded comes from the run itself. Each run counts once, however late a repeat comes. */
export function record(
  { id, open }: BlueprintRecord,
  input: z.output<typeof RecordUse>,
  now: Context<{ runs: RunRecord[] }>,
): Decision<BlueprintChange> {
  const { runs } = now.facts;
  const run = runs.find((run) => run.id === input.run);
  const provenance = run?.blueprint.id === id ? provenanceOf(run) : null;
  if (!run?.verdict || !provenance)
    return refuse('not_reflected', `${input.run} is no run of ${id} that has reflected`);
  if (run.phase !== 'reflecting' || open.includes(run.id)) return unchanged;
  const settled = runs.filter(({ phase }) => phase !== 'reflecting').map(({ id }) => id);
  return emit({ name: 'used', data: { outcome: run.verdict.outcome, provenance, settled } }, run.origin);
}
