import { runEntriesOf, eventType, run, ignoreError } from '@wakeline/domain';
import type { AttemptReport, WithBlobsInlined, MemoryChange, RunData, RunRecord } from '@wakeline/domain';
import type { CallOptions } from '../client/api.js';
import type { ClientCalls } from '../client/client-calls.js';
import { toYaml } from '../yaml/to-yaml.js';
import { outputOf, parseStoredJson, readRunHistory } from './run-history.js';

/**
 * The text of the four files that record a run, by file name, as `client.runFiles()` returns them.
 *
 * - `agent_run_log.yaml` has the run's outcome and its transitions.
 * - `execution_trace.yaml` has the plan, each attempt at a step, and each call to a model.
 * - `reflection_summary.yaml` has the judgement of whether the goal was met.
 * - `long_term_memory.json` has the memories that the run stored and recalled.
 */
export type RunFiles = Record<
  'agent_run_log.yaml' | 'execution_trace.yaml' | 'reflection_summary.yaml' | 'long_term_memory.json',
  string
>;

/** What the files need from a run's events. */
interface ReplayedRun {
  state: RunRecord;
  entries: Record<'log' | 'decisions' | 'trace' | 'calls', object[]>;
  /** By an event's name, the data of the last event with that name. */
  lastData: { [Name in 'initialized' | 'loaded' | 'reflected' | 'persisted']?: RunData<Name> };
}

/**
 * Builds a run's files from events alone. They use no clock and no view's rows, so they are the same whenever built.
 */
export async function buildRunFiles(client: ClientCalls, id: string, options: CallOptions): Promise<RunFiles> {
  const { state, entries, lastData } = await replayRun(client, id, options);
  const remembered = await readMemories(client, lastData.persisted?.memories ?? [], options);
  const recalled = await readMemories(client, lastData.loaded?.memories ?? [], options);

  const summary = run.summarize(state);
  const { phase, outcome, error, budget, usage, provenance, startedAt, endedAt } = summary;
  const header = {
    run: id,
    agent: summary.agent,
    goal: summary.goal,
    blueprint: summary.blueprint,
    ...(summary.workflow && { workflow: summary.workflow }),
    rc_id: summary.rcId,
  };
  const context = parseStoredJson(lastData.initialized?.context ?? '{}');

  const runLog = { ...header, context, phase, outcome, error, startedAt, endedAt, transitions: entries.log };
  const trace = {
    ...header,
    budget,
    usage,
    plan: entries.decisions,
    attempts: entries.trace,
    modelCalls: entries.calls,
  };
  const reflection = { ...header, outcome, error, reflection: lastData.reflected ?? null };
  const memories = { ...header, provenance, remembered, recalled };
  return {
    'agent_run_log.yaml': toYaml(runLog),
    'execution_trace.yaml': toYaml(trace),
    'reflection_summary.yaml': toYaml(reflection),
    'long_term_memory.json': `${JSON.stringify(memories, null, 2)}\n`,
  };
}

async function replayRun(client: ClientCalls, id: string, options: CallOptions): Promise<ReplayedRun> {
  let state: RunRecord | undefined;
  const entries: ReplayedRun['entries'] = { log: [], decisions: [], trace: [], calls: [] };
  const lastData: ReplayedRun['lastData'] = {};

  for await (const { change, event } of readRunHistory(client, id, options)) {
    state = run.fold(state, change, event);
    Object.assign(lastData, { [change.name]: change.data });
    for (const [list, entry] of runEntriesOf(change, event)) {
      entries[list].push(list === 'trace' ? withParsedJson(entry as WithBlobsInlined<AttemptReport>) : entry);
    }
  }
  return { state: state as RunRecord, entries, lastData };
}

/** An event has an attempt's input and output as JSON text. The file shows them as values. */
function withParsedJson(attempt: WithBlobsInlined<AttemptReport>): object {
  const input = attempt.input && parseStoredJson(attempt.input);
  return { ...attempt, input, output: outputOf(attempt), isJson: undefined };
}

async function readMemories(client: ClientCalls, ids: string[], options: CallOptions): Promise<object[]> {
  const memories = [];
  for (const id of ids) memories.push(await readMemory(client, id, options));
  return memories;
}

/**
 * Reads a memory from its first event. That event is erased when the memory is forgotten, and then only the id is left.
 */
async function readMemory(client: ClientCalls, id: string, options: CallOptions): Promise<object> {
  const page = await client.memories.events(id, { limit: 1 }, options).catch(ignoreError('not_found'));
  const event = page?.items[0]?.event;
  if (event?.type !== eventType('memory', 'remembered')) return { id, forgotten: true };

  const { key, text, provenance } = event.data as Extract<MemoryChange, { name: 'remembered' }>['data'];
  return { id, key, text, createdAt: event.time, createdBy: event.authid, provenance };
}
