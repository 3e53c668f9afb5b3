import { z } from 'zod';
import { ById, defineKind, entityEvents, loadExisting, notFound, One, page, Paged } from '../../core/index.js';
import type { CommandResult, Reader } from '../../core/index.js';
import { publish, Publish, record, RecordUse, versionOf, type Hashed } from './decisions.js';
import { Blueprint } from './definition.js';
import { events, type BlueprintChange } from './events.js';
import { definitionHash, readVersion, runs } from './facts.js';
import { BLUEPRINT, BlueprintSummary, fold, summarize, type BlueprintRecord } from './state.js';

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
