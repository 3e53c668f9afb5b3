import { z } from 'zod';
import {
  ById,
  defineKind,
  emit,
  entityEvents,
  Id,
  loadExisting,
  notFound,
  One,
  page,
  Paged,
  refuse,
  unchanged,
} from '../../core/index.js';
import type { Context, Decision, Reader, CommandResult } from '../../core/index.js';
import { provenanceOf, type RunRecord } from '../run/state.js';
import { Blueprint } from './definition.js';
import { events, type BlueprintChange } from './events.js';
import { definitionHash, readVersion, runs } from './facts.js';
import { BLUEPRINT, BlueprintSummary, fold, summarize, type BlueprintRecord } from './state.js';

const Publish = z.strictObject({
  definition: Blueprint.describe('The blueprint'),
  local: z
    .boolean()
    .optional()
    .describe("As `wakeline run` does: don't put it in the place of a version that was published without this"),
});

type Hashed = { definitionHash: string };

function versionOf(record: BlueprintRecord | undefined, hash: string): number | undefined {
  return record?.current.hash === hash
    ? record.current.version
    : record?.known.findLast(([known]) => known === hash)?.[1];
}

function publish(
  record: BlueprintRecord | undefined,
  { definition, local }: z.output<typeof Publish>,
  { id, facts }: Context<Hashed>,
): Decision<BlueprintChange> {
  const { definitionHash: hash } = facts;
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

async function showDefinition({ id, version }: { id: string; version?: number }, reader: Reader): Promise<object> {
  await loadExisting(reader, BLUEPRINT, id);
  const found = await readVersion(reader, id, version);
  if (!found) throw notFound('version', `${version} of the blueprint ${id}`);
  return { version: found.version, hash: found.hash, definition: JSON.parse(found.definition) as unknown };
}

const fromLog = { role: 'viewer', service: 'lifecycle' } as const;

export const blueprint = defineKind({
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
  commands: {
    publish: {
      help: 'Add a version, unless nothing has changed',
      role: 'operator',
      input: Publish,
      facts: { definitionHash },
      create: publish.bind(null, undefined),
      decide: publish,
      adds: {
        schema: z.object({ version: z.int() }),
        of: ({ state, event, facts }: CommandResult<BlueprintRecord, unknown, Hashed>) => ({
          version: event?.data.version ?? versionOf(state, facts.definitionHash),
        }),
      },
    },
    record: {
      help: 'For a worker: add a run to its record of use',
      role: 'runner',
      input: RecordUse,
      facts: { runs },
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
      answer: showDefinition,
    },
    events: entityEvents,
  },
});
