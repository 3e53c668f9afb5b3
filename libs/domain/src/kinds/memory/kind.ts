import { z } from 'zod';
import {
  defineKind,
  emit,
  entityEventsQuery,
  GetEntityInput,
  pageSchemaOf,
  refuse,
  unchanged,
  type Decision,
} from '../../core/index.js';
import { events, type MemoryChange } from './events.js';
import { MemoryFilter, RememberInput } from './inputs.js';
import { erasureStatusOf, fold, MemorySummary, summarize, type MemoryRecord } from './state.js';

/** Decides a `remember` whose id exists already. A retry changes nothing, and any other content is refused. */
function rememberAgain(memory: MemoryRecord, { agent, text, key }: z.output<typeof RememberInput>): Decision {
  const { id } = memory;
  if (memory.state === 'deleted') {
    return refuse('deleted', `The memory ${id} was forgotten, and its id is never used again`);
  }
  const isRetry = memory.agent === agent && memory.text === text && memory.key === (key ?? null);
  return isRetry ? unchanged : refuse('exists', `There already is another memory ${id}; use another id`);
}

function narrate({ name, data }: MemoryChange): string {
  if (name !== 'remembered') return `was ${name}`;
  const byRun = data.provenance ? ` by ${data.provenance.run}` : '';
  return `was made for ${data.agent}${byRun}`;
}

const persistenceQuery = { role: 'viewer', service: 'persistence' } as const;

/**
 * The kind `memory`: a text that an agent keeps from one run to the next. Forgetting a memory erases it from the log.
 */
export const memory = defineKind({
  name: 'memory',
  plural: 'memories',
  help: 'What agents remember from one run to the next',
  events,
  openingEvent: 'remembered',
  erasure: {
    tombstone: 'forgotten',
    statusOf: erasureStatusOf,
    retention: { verb: 'forget', finishedAt: ({ createdAt }: MemoryRecord) => createdAt },
  },
  view: { service: 'persistence' },
  foldVersion: 2,
  fold,
  summary: MemorySummary,
  summarize,
  columns: ['id', 'agent', 'key', 'text'],
  decisiveEvents: ['remembered'],
  narrate,
  commands: {
    remember: {
      help: 'Give an agent something to remember',
      role: 'runner',
      input: RememberInput,
      create: (data: z.output<typeof RememberInput>) => emit({ name: 'remembered', data }),
      isUsuallyNew: true,
      decide: rememberAgain,
    },
    forget: {
      help: 'Erase a memory for good',
      role: 'operator',
      input: z.strictObject({}),
      decide: () => emit({ name: 'forgotten', data: {} }),
    },
  },
  queries: {
    list: {
      ...persistenceQuery,
      help: 'List memories, the newest first, or search them',
      path: '',
      input: MemoryFilter,
      output: pageSchemaOf(MemorySummary),
    },
    get: { ...persistenceQuery, help: 'Show one memory', path: '/{id}', input: GetEntityInput, output: MemorySummary },
    events: entityEventsQuery,
  },
});
