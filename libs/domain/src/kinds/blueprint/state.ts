// A blueprint's state, the fold that builds it from events, and the summary that the API shows.
import { z } from 'zod';
import { Id, entityIdOf, Time, type CloudEvent, type KindRef } from '../../core/index.js';
import type { Blueprint } from './definition.js';
import { BlueprintUse, type BlueprintChange, type BlueprintVersion } from './events.js';

const MAX_KNOWN_VERSIONS = 64;

/** A published blueprint, with its current version and how its runs have ended. */
export const BlueprintSummary = z.object({
  id: Id,
  version: z.int().describe('The current version, which a run takes unless it names another'),
  hash: z.string().describe('SHA-256 of that version, as JSON with sorted keys'),
  versions: z.int().describe('How many versions the blueprint has'),
  goal: z.string(),
  succeeded: z.int().describe('How many recorded runs succeeded'),
  failed: z.int().describe('How many recorded runs failed'),
  lastUse: BlueprintUse.nullable().describe('The run that was recorded last, with its outcome'),
  updatedAt: Time,
  revision: z.int(),
});
export type BlueprintSummary = z.infer<typeof BlueprintSummary>;

export interface BlueprintRecord extends Omit<BlueprintSummary, 'version' | 'hash'> {
  /** The version that a run takes unless it names another. */
  current: BlueprintVersion;
  /** The most recent versions, so that a definition that comes again can be recognised by its hash. */
  known: [hash: string, version: number][];
  /**
   * The ids of the recorded runs that were still reflecting when last seen. Their workers may send `record` again, and
   * this list keeps such a run from counting twice. Later `used` events drop the runs that have left that phase.
   */
  open: string[];
}

export const BLUEPRINT: KindRef<BlueprintRecord, BlueprintChange> = { name: 'blueprint' };

export function fold(
  before: BlueprintRecord | undefined,
  { name, data }: BlueprintChange,
  event: CloudEvent,
): BlueprintRecord {
  const lastUpdate = { updatedAt: event.time, revision: event.revision };
  if (name === 'published') {
    const base = before ?? { id: entityIdOf(event), succeeded: 0, failed: 0, lastUse: null, open: [] };
    const current = currentVersionAfter(before, data);
    const knownBefore = before?.known ?? [];
    const known: BlueprintRecord['known'] = [...knownBefore.slice(1 - MAX_KNOWN_VERSIONS), [data.hash, data.version]];
    return { ...base, ...lastUpdate, current, known, versions: data.version, goal: goalOf(current) };
  }
  if (!before) throw new Error(`${event.source} is used before it is published`);

  const { settled, ...lastUse } = data;
  const settledIds = new Set(settled);
  const stillOpen = before.open.filter((runId) => !settledIds.has(runId));
  const open = [...stillOpen, data.provenance.run];
  return { ...before, ...lastUpdate, lastUse, open, [data.outcome]: before[data.outcome] + 1 };
}

/** A local version, which `wakeline run` records, never replaces a version that somebody has published. */
function currentVersionAfter(before: BlueprintRecord | undefined, added: BlueprintVersion): BlueprintVersion {
  return before && added.local && !before.current.local ? before.current : added;
}

function goalOf({ definition }: BlueprintVersion): string {
  return (JSON.parse(definition) as Blueprint).goal;
}

export function summarize({ current, known, open, id, ...shownFields }: BlueprintRecord): BlueprintSummary {
  return { id, version: current.version, hash: current.hash, ...shownFields };
}
