// What a run's decisions need to know besides the run's state. Lifecycle reads these facts before it decides a command.
import { canonicalJson, defineFact, type FactRequest, type DomainReader } from '../../core/index.js';
import { readAgent } from '../agent/facts.js';
import type { AgentRecord } from '../agent/state.js';
import type { BlueprintVersion } from '../blueprint/events.js';
import { readBlueprintVersion } from '../blueprint/facts.js';
import type { ModelCallReport, RunData } from './events.js';
import type { StartRunInput } from './inputs.js';
import { RUN, type RunRecord } from './state.js';

/** The earlier run that a rerun continues, with the data of the two events that the rerun inherits from. */
export interface RerunSource {
  run: RunRecord;
  initialized: RunData<'initialized'>;
  /** Undefined if the run ended before it had a plan. */
  planned: RunData<'planned'> | undefined;
}

/** What a new run starts from. `version` and `source` are undefined if they were not asked for, or were not found. */
export interface StartingPoint {
  blueprintId?: string | undefined;
  version?: BlueprintVersion | undefined;
  source?: RerunSource | undefined;
}

/** For `start`: the version of the blueprint that the run will use, and for a rerun, the run that it continues. */
export const startingPoint = defineFact(
  async ({ state, input }: FactRequest<RunRecord | undefined, StartRunInput>, reader): Promise<StartingPoint> => {
    const isStarted = state !== undefined;
    if (isStarted) return {};

    const source = input.from === undefined ? undefined : await readRerunSource(reader, input.from);
    const blueprintId = input.blueprint ?? source?.initialized.blueprint?.id;
    if (blueprintId === undefined) return { source };

    // A rerun that names no blueprint and no version uses the same version as its source.
    const { blueprint, definition } = source?.initialized ?? {};
    if (blueprint && definition && !input.blueprint && !input.version) {
      return { blueprintId, source, version: { ...blueprint, definition } };
    }
    return { blueprintId, source, version: await readBlueprintVersion(reader, blueprintId, input.version) };
  },
);

/** A run's state has neither its definition nor its plan, so these are read from the start of the run's history. */
async function readRerunSource(reader: DomainReader, id: string): Promise<RerunSource | undefined> {
  const run = await reader.load(RUN, id);
  if (!run || run.erasure) return undefined;

  let initialized: RerunSource['initialized'] | undefined;
  for await (const { change } of reader.history(RUN, id)) {
    if (change.name === 'initialized') initialized = change.data;
    if (initialized && change.name === 'planned') return { run, initialized, planned: change.data };
  }
  return initialized && { run, initialized, planned: undefined };
}

export type AgentFact = { agent: AgentRecord | undefined };

/** The agent that the run belongs to. Pausing or stopping that agent puts the run on hold. */
export const agentOfRun = defineFact(({ state }: FactRequest<RunRecord, unknown>, reader) =>
  readAgent(reader, state.agent),
);

type CallInput = ModelCallReport & { lease: string; sequence?: number | undefined };

/**
 * For `call`: whether the run has recorded this model call already. That is so if the history has a call with the same
 * key, either under the same lease or with identical data. A run's state has no room for every key, so this fact reads
 * the history. A report with a `sequence` needs no such read, because the number shows whether the report is new.
 */
export const isCallRecorded = defineFact(async ({ id, input }: FactRequest<unknown, CallInput>, reader) => {
  const { lease, sequence, ...call } = input;
  if (sequence !== undefined) return false;

  for await (const { change, event } of reader.history(RUN, id)) {
    if (change.name !== 'called' || change.data.key !== call.key) continue;
    // The decision adds `phase` to the event, so `phase` is left out of the comparison.
    const isSameReport = canonicalJson({ ...event.data, phase: undefined }) === canonicalJson(call);
    const isUnderSameLease = event.causationid === lease;
    if (isSameReport || isUnderSameLease) return true;
  }
  return false;
});
