import { z } from 'zod';
import { idOf, type CloudEvent } from '../../core/event.js';
import {
  emit,
  refuse,
  unchanged,
  unwatched,
  type ChangeOf,
  type Context,
  type Decision,
  type Kind,
} from '../../core/kind.js';
import { Id, Time } from '../../core/limits.js';
import { ById, entityEvents, One, page, Paged } from '../../core/query.js';
import { Provenance, Verdict } from '../run/events.js';
import { provenanceOf, type RunRecord } from '../run/state.js';
import { Blueprint } from './definition.js';

const KNOWN_VERSIONS = 64;

const Use = z.object({ outcome: Verdict, provenance: Provenance });

const events = {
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

export interface BlueprintFacts {
  definitionHash: string;
  /** The run that is to be recorded, and those that are open. */
  runs: RunRecord[];
}

function fold(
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

function summarize({ current, known: _, open: __, id, ...rest }: BlueprintRecord): BlueprintSummary {
  return { id, version: current.version, hash: current.hash, ...rest };
}

const Publish = z.strictObject({
  definition: Blueprint.describe('The blueprint'),
  local: z
    .boolean()
    .optional()
    .describe("As `wakeline run` does: don't put it in the place of a version that was published without this"),
});

function versionOf(record: BlueprintRecord | undefined, hash: string): number | undefined {
  return record?.current.hash === hash
    ? record.current.version
    : record?.known.findLast(([known]) => known === hash)?.[1];
}

function publish(
  record: BlueprintRecord | undefined,
  { definition, local }: z.output<typeof Publish>,
  { id, facts }: Context,
): Decision<BlueprintChange> {
  const { definitionHash: hash } = facts as BlueprintFacts;
  if (definition.id !== id) return refuse('other_id', `definition.id must be ${id}, as in the command`, 'validation');
  if (local ? versionOf(record, hash) : record?.current.hash === hash && !record.current.local) return unchanged;
  const version = (record?.versions ?? 0) + 1;
  return emit({ name: 'published', data: { version, hash, definition: JSON.stringify(definition), local } });
}

const RecordUse = z.strictObject({ run: Id.describe('A run of it that has reflected') });

/** All that it records comes from the run itself. It counts each run once, however late a repeat comes. */
function record(
  { id, open }: BlueprintRecord,
  input: z.output<typeof RecordUse>,
  now: Context,
): Decision<BlueprintChange> {
  const { runs } = now.facts as BlueprintFacts;
  const run = runs.find((run) => run.id === input.run);
  const provenance = run?.blueprint.id === id ? provenanceOf(run) : null;
  if (!run?.verdict || !provenance)
    return refuse('not_reflected', `${input.run} is no run of ${id} that has reflected`);
  if (run.phase !== 'reflecting' || open.includes(run.id)) return unchanged;
  const settled = runs.filter(({ phase }) => phase !== 'reflecting').map(({ id }) => id);
  return emit({ name: 'used', data: { outcome: run.verdict.outcome, provenance, settled } }, run.origin);
}

const fromLog = { role: 'viewer', service: 'lifecycle' } as const;

export const blueprint = {
  name: 'blueprint',
  plural: 'blueprints',
  help: 'The versions of blueprints, and the record of their use',
  events,
  foldVersion: 2,
  fold,
  summary: BlueprintSummary,
  summarize,
  columns: ['id', 'version', 'succeeded', 'failed', 'goal'],
  decisive: ['published'],
  narrate: ({ name, data }: BlueprintChange) =>
    name === 'published' ? `got version ${data.version}` : `was used by ${data.provenance.run}, which ${data.outcome}`,
  watch: unwatched,
  commands: {
    publish: {
      help: 'Add a version, unless nothing has changed',
      role: 'operator',
      input: Publish,
      reads: () => ['definitionHash'],
      create: publish.bind(null, undefined),
      decide: publish,
      adds: {
        schema: z.object({ version: z.int() }),
        of: (state: BlueprintRecord, event: CloudEvent | null, facts: unknown) => ({
          version: event?.data.version ?? versionOf(state, (facts as BlueprintFacts).definitionHash),
        }),
      },
    },
    record: {
      help: 'For a worker: add a run to its record of use',
      role: 'runner',
      input: RecordUse,
      reads: () => ['runs'],
      decide: record,
    },
  },
  queries: {
    list: { ...fromLog, help: 'List them, in order of id', path: '', input: Paged, output: page(BlueprintSummary) },
    get: { ...fromLog, help: 'Show one', path: '/{id}', input: One, output: BlueprintSummary },
    definition: {
      ...fromLog,
      help: 'Show what a version says',
      path: '/{id}/definition',
      input: ById.extend({ version: z.int().min(1).optional().describe('By default the one that a run takes') }),
      output: z.object({ version: z.int(), hash: z.string(), definition: Blueprint }),
    },
    events: entityEvents,
  },
} as const satisfies Kind<BlueprintRecord>;
