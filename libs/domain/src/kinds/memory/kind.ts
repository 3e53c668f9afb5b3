import { z } from 'zod';
import { defineKind, emit, entityEvents, One, page, refuse, unchanged, type Decision } from '../../core/index.js';
import { events, type MemoryChange } from './events.js';
import { MemoryFilter, Remember } from './inputs.js';
import { erasureOf, fold, MemorySummary, summarize, type MemoryRecord } from './state.js';

function rememberAgain(memory: MemoryRecord, { agent, text, key }: z.output<typeof Remember>): Decision {
  const { id } = memory;
  if (memory.state === 'deleted')
    return refuse('deleted', `The memory ${id} was forgotten, and its id is never used again`);
  const isRepeat = memory.agent === agent && memory.text === text && memory.key === (key ?? null);
  return isRepeat ? unchanged : refuse('exists', `There already is another memory ${id}; use another id`);
}

function narrate({ name, data }: MemoryChange): string {
  if (name !== 'remembered') return `was ${name}`;
  const byRun = data.provenance ? ` by ${data.provenance.run}` : '';
  return `was made for ${data.agent}${byRun}`;
}

const read = { role: 'viewer', service: 'persistence' } as const;

export const memory = defineKind({
  name: 'memory',
  plural: 'memories',
  help: 'What agents remember from one run to the next',
  events,
  opensWith: 'remembered',
  erasure: { tombstone: 'forgotten', statusOf: erasureOf },
  view: { service: 'persistence' },
  foldVersion: 2,
  fold,
  summary: MemorySummary,
  summarize,
  columns: ['id', 'agent', 'key', 'text'],
  decisive: ['remembered'],
  narrate,
  commands: {
    remember: {
      help: 'Give an agent something to remember',
      role: 'runner',
      input: Remember,
      create: (data: z.output<typeof Remember>) => emit({ name: 'remembered', data }),
      decide: rememberAgain,
    },
    forget: {
      help: 'Erase it for good',
      role: 'operator',
      input: z.strictObject({}),
      decide: () => emit({ name: 'forgotten', data: {} }),
    },
  },
  queries: {
    list: {
      ...read,
      help: 'List memories, the newest first, or search them',
      path: '',
      input: MemoryFilter,
      output: page(MemorySummary),
    },
    get: { ...read, help: 'Show one memory', path: '/{id}', input: One, output: MemorySummary },
    events: entityEvents,
  },
});
