import { z } from 'zod';
import {
  EntityQueryInput,
  defineKind,
  entityEventsQuery,
  loadOrThrow,
  notFoundError,
  GetEntityInput,
  pageSchemaOf,
  PageInput,
} from '../../core/index.js';
import type { CommandResult, DomainReader } from '../../core/index.js';
import {
  findVersionByHash,
  publish,
  PublishBlueprintInput,
  RecordBlueprintUseInput,
  recordUse,
  type PublishFacts,
} from './decisions.js';
import { Blueprint } from './definition.js';
import { events, type BlueprintChange } from './events.js';
import { definitionHash, readBlueprintVersion, runsForRecord } from './facts.js';
import { BLUEPRINT, BlueprintSummary, fold, summarize, type BlueprintRecord } from './state.js';

async function answerDefinition(
  { id, version }: { id: string; version?: number },
  reader: DomainReader,
): Promise<object> {
  // An unknown blueprint gets a different error from an unknown version.
  await loadOrThrow(reader, BLUEPRINT, id);
  const blueprintVersion = await readBlueprintVersion(reader, id, version);
  if (!blueprintVersion) throw notFoundError('version', `${version} of the blueprint ${id}`);
  return {
    version: blueprintVersion.version,
    hash: blueprintVersion.hash,
    definition: JSON.parse(blueprintVersion.definition) as unknown,
  };
}

function narrate({ name, data }: BlueprintChange): string {
  if (name === 'published') return `got version ${data.version}`;
  return `was used by ${data.provenance.run}, which ${data.outcome}`;
}

const lifecycleQuery = { role: 'viewer', service: 'lifecycle' } as const;

/**
 * The kind `blueprint`: the published versions of a document that describes a run, and a record of how its runs ended.
 * The kind has no view, so lifecycle answers its queries from the log.
 */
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
  decisiveEvents: ['published'],
  narrate,
  commands: {
    publish: {
      help: 'Add a version, unless nothing has changed',
      role: 'operator',
      input: PublishBlueprintInput,
      facts: { definitionHash },
      create: publish.bind(null, undefined),
      decide: publish,
      replyFields: {
        schema: z.object({ version: z.int() }),
        of: ({ state, event, facts }: CommandResult<BlueprintRecord, unknown, PublishFacts>) => ({
          // A definition that was known already appends no event.
          version: event?.data.version ?? findVersionByHash(state, facts.definitionHash),
        }),
      },
    },
    record: {
      help: "For a worker: add a run to its blueprint's record of use",
      role: 'runner',
      input: RecordBlueprintUseInput,
      facts: { runs: runsForRecord },
      decide: recordUse,
    },
  },
  queries: {
    list: {
      ...lifecycleQuery,
      help: 'List blueprints, in order of id',
      path: '',
      input: PageInput,
      output: pageSchemaOf(BlueprintSummary),
    },
    get: {
      ...lifecycleQuery,
      help: 'Show one blueprint',
      path: '/{id}',
      input: GetEntityInput,
      output: BlueprintSummary,
    },
    definition: {
      ...lifecycleQuery,
      help: 'Show the definition of one version',
      path: '/{id}/definition',
      input: EntityQueryInput.extend({
        version: z.int().min(1).optional().describe('The version to show; by default the current version'),
      }),
      output: z.object({ version: z.int(), hash: z.string(), definition: Blueprint }),
      answer: answerDefinition,
    },
    events: entityEventsQuery,
  },
});
