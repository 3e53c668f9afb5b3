import { z } from 'zod';
import { CloudEvent, Id, idOf, Time, type KindRef } from '../../core/index.js';
import type { Blueprint } from './definition.js';
import { Use, type BlueprintChange, type BlueprintVersion } from './events.js';

const KNOWN_VERSIONS = 64;

export const BlueprintSummary = z.object({
  id: Id,
  version: z.int().describe('The one that a run takes unless it names another'),
  hash: z.string().describe('SHA-256 of that version, as JSON with sorted keys'),
  versions: z.int(),
  goal: z.string(),
  succeeded: z.int(),
  failed: z.int(),
  lastUse: Use.nullable(),
  updatedAt: Time,
  revision: z.int(),
});
export type BlueprintSummary = z.infer<typeof BlueprintSummary>;

export interface BlueprintRecord extends Omit<BlueprintSummary, 'version' | 'hash'> {
  current: BlueprintVersion;
  known: [hash: string, version: number][];
  /** The recorded runs that were still reflecting when last seen, and so may ask again. Later records drop those that have ended. */
  open: string[];
}

export const BLUEPRINT: KindRef<BlueprintRecord, BlueprintChange> = { name: 'blueprint' };

export function fold(
  before: BlueprintRecord | undefined,
  { name, data }: BlueprintChange,
  event: CloudEvent,
): BlueprintRecord {
  const stamp = { updatedAt: event.time, revision: event.revision };
  if (name === 'published') {
    const unused = { id: idOf(event), succeeded: 0, failed: 0, lastUse: null, open: [] };
    const current = before && data.local && !before.current.local ? before.current : data;
    const known = [...(before?.known.slice(1 - KNOWN_VERSIONS) ?? []), [data.hash, data.version] as [string, number]];
    return { ...unused, ...before, ...stamp, current, known, versions: data.version, goal: goalOf(current) };
  }
  if (!before) throw new Error(`${event.source} is used before it is published`);
  const { settled, ...lastUse } = data;
  const ended = new Set(settled);
  const open = [...before.open.filter((run) => !ended.has(run)), data.provenance.run];
  return { ...before, ...stamp, lastUse, open, [data.outcome]: before[data.outcome] + 1 };
}

function goalOf({ definition }: BlueprintVersion): string {
  return (JSON.parse(definition) as Blueprint).goal;
}

export function summarize({ current, known: _, open: __, id, ...rest }: BlueprintRecord): BlueprintSummary {
  return { id, version: current.version, hash: current.hash, ...rest };
}
