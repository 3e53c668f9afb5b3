// The decisions by which an admin sets and removes a retention rule.
import { z } from 'zod';
import { defineFact, emit, quote, refuse, unchanged } from '../../core/index.js';
import type { Decision, DecisionContext, Refusal, RetentionSupport } from '../../core/index.js';
import { Keep, type RetentionChange, type RetentionSummary } from './state.js';

export const SetRetentionInput = z.strictObject({
  keep: Keep.describe('How long an entity is kept after it has finished, such as 30d'),
  overwrite: z
    .boolean()
    .optional()
    .describe('Overwrite the events on disk, which is slow. By default, only for conversations and transcripts'),
  archive: z.boolean().optional().describe("Copy each entity to lifecycle's folder for archives first"),
});

export const setFacts = { support: defineFact((_, reader) => reader.retention) };

export function set(
  rule: RetentionSummary | undefined,
  input: z.output<typeof SetRetentionInput>,
  { id, facts: { support } }: DecisionContext<{ support: RetentionSupport }>,
): Decision<RetentionChange> {
  const kind = support.kinds.find(({ name }) => name === id);
  if (!kind) return refuseUnknownKind(id, support);

  // A choice that is left out stays as it is, so that a change of `keep` can't end the archiving.
  const earlier = rule?.state === 'active' ? rule : { archive: false, overwrite: kind.isPrivate };
  const { keep, archive = earlier.archive, overwrite = earlier.overwrite } = input;
  if (archive && !support.canArchive) {
    return refuse('no_archive', 'Lifecycle has no folder for archives; set WAKELINE_ARCHIVE_DIR on it', 'validation');
  }

  const isSame =
    rule?.state === 'active' && rule.keep === keep && rule.archive === archive && rule.overwrite === overwrite;
  return isSame ? unchanged : emit({ name: 'set', data: { keep, overwrite, archive } });
}

export function remove({ state }: RetentionSummary): Decision<RetentionChange> {
  return state === 'removed' ? unchanged : emit({ name: 'removed', data: {} });
}

export function refuseUnknownKind(id: string, { kinds }: RetentionSupport): Refusal {
  const names = kinds.map(({ name }) => name).join(', ');
  return refuse('unknown_kind', `There can be no retention rule for ${quote(id)}; choose from ${names}`, 'validation');
}
