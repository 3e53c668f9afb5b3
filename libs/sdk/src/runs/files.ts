import { entriesOf, run, type Attempted, type Inflated, type RunData, type RunRecord } from '@wakeline/domain';
import { Document, visit } from 'yaml';
import type { CallOptions } from '../client/api.js';
import type { ClientCalls } from '../client/calls.js';
import { fromJson, memoryFromLog, outputOf, runHistory } from './history.js';

export type RunFiles = Record<
  'agent_run_log.yaml' | 'execution_trace.yaml' | 'reflection_summary.yaml' | 'long_term_memory.json',
  string
>;

/** What the library would write as it is, though other readers refuse it or take it for a line's end. */
const UNPRINTABLE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** They come from events alone, with no clock and no view's own rows, so they are the same whenever they are made. */
export async function runFiles(client: ClientCalls, id: string, options: CallOptions): Promise<RunFiles> {
  const parts = { log: [] as object[], decisions: [] as object[], trace: [] as object[], calls: [] as object[] };
  const seen: { [Name in 'initialized' | 'loaded' | 'reflected' | 'persisted']?: RunData<Name> } = {};
  let state: RunRecord | undefined;
  for await (const { change, event } of runHistory(client, id, options)) {
    state = run.fold(state, change, event);
    Object.assign(seen, { [change.name]: change.data });
    for (const [part, entry] of entriesOf(change, event))
      parts[part].push(part === 'trace' ? decoded(entry as Inflated<Attempted>) : entry);
  }
  const summary = run.summarize(state as RunRecord);
  const { agent, goal, blueprint, rcId, phase, outcome, error, budget, usage, provenance, startedAt, endedAt } =
    summary;
  const head = { run: id, agent, goal, blueprint, rc_id: rcId };
  const context = fromJson(seen.initialized?.context ?? '{}');
  const read = async (ids: string[] = []): Promise<object[]> => {
    const memories = [];
    for (const memory of ids) memories.push(await memoryFromLog(client, memory, options));
    return memories;
  };
  const [remembered, recalled] = [await read(seen.persisted?.memories), await read(seen.loaded?.memories)];
  return {
    'agent_run_log.yaml': toYaml({
      ...head,
      context,
      phase,
      outcome,
      error,
      startedAt,
      endedAt,
      transitions: parts.log,
    }),
    'execution_trace.yaml': toYaml({
      ...head,
      budget,
      usage,
      plan: parts.decisions,
      attempts: parts.trace,
      modelCalls: parts.calls,
    }),
    'reflection_summary.yaml': toYaml({ ...head, outcome, error, reflection: seen.reflected ?? null }),
    'long_term_memory.json': `${JSON.stringify({ ...head, provenance, remembered, recalled }, null, 2)}\n`,
  };
}

function decoded(entry: Inflated<Attempted>): object {
  return { ...entry, input: entry.input && fromJson(entry.input), output: outputOf(entry), isJson: undefined };
}

/** Every text reads back as that text, in a reader of YAML 1.1 too. */
export function toYaml(value: unknown): string {
  const document = new Document(value, { compat: 'yaml-1.1', aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      const text = typeof node.value === 'string' ? node.value : '';
      if (text.search(UNPRINTABLE) >= 0 || /^\s|\t|^(=|<<)$/.test(text)) node.type = 'QUOTE_DOUBLE';
    },
  });
  return document
    .toString({ lineWidth: 0, doubleQuotedAsJSON: true })
    .replace(UNPRINTABLE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
