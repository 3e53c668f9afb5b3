import { canonical, fact, type Asker, type Reader } from '../../core/index.js';
import { readAgent } from '../agent/facts.js';
import type { BlueprintVersion } from '../blueprint/events.js';
import { readVersion } from '../blueprint/facts.js';
import type { Called, RunData } from './events.js';
import type { Start } from './inputs.js';
import { RUN, type RunRecord } from './state.js';

/** The run that another repeats. */
export interface Source {
  run: RunRecord;
  started: RunData<'initialized'>;
  planned: RunData<'planned'> | undefined;
}

/** What a run starts from: a version of the blueprint with this id, and perhaps an earlier run. */
export interface Basis {
  id?: string | undefined;
  version?: BlueprintVersion | undefined;
  source?: Source | undefined;
}

export const basis = fact(async ({ state, input }: Asker<RunRecord | undefined, Start>, reader): Promise<Basis> => {
  if (state) return {};
  const source = input.from === undefined ? undefined : await readSource(reader, input.from);
  const id = input.blueprint ?? source?.started.blueprint.id;
  if (id === undefined) return { source };
  if (source && !input.blueprint && !input.version) {
    const { blueprint, definition } = source.started;
    return { id, source, version: { ...blueprint, definition } };
  }
  return { id, source, version: await readVersion(reader, id, input.version) };
});

async function readSource(reader: Reader, id: string): Promise<Source | undefined> {
  const run = await reader.load(RUN, id);
  if (!run) return undefined;
  let started: Source['started'] | undefined;
  for await (const { change } of reader.history(RUN, id)) {
    if (change.name === 'initialized') started = change.data;
    if (started && change.name === 'planned') return { run, started, planned: change.data };
  }
  return started && { run, started, planned: undefined };
}

export const agent = fact(({ state }: Asker<RunRecord, unknown>, reader) => readAgent(reader, state.agent));

type CallReport = Called & { lease: string; sequence?: number | undefined };

/**
 * Whether a run's history has this model call: one with its key under the same lease, or the very same report. A run's
 * state has no room for every key, so this reads the history. A worker that numbers its reports needs no such read.
 */
export const isCallRecorded = fact(async ({ id, input }: Asker<unknown, CallReport>, reader) => {
  const { lease, sequence, ...call } = input;
  if (sequence !== undefined) return false;
  for await (const { change, event } of reader.history(RUN, id)) {
    if (change.name !== 'called' || change.data.key !== call.key) continue;
    const isSameReport = canonical({ ...event.data, phase: undefined }) === canonical(call);
    if (isSameReport || event.causationid === lease) return true;
  }
  return false;
});
