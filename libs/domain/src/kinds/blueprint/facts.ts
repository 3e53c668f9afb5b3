import { canonical, fact, loadAll, type Asker, type Reader } from '../../core/index.js';
import { RUN } from '../run/state.js';
import type { BlueprintVersion } from './events.js';
import { BLUEPRINT, type BlueprintRecord } from './state.js';

const SAMPLED_RUNS = 2;
const MAX_READ_RUNS = 256;

/** A version of a blueprint, by default the one that a run takes. The state has only that one, and the history has the rest. */
export async function readVersion(reader: Reader, id: string, wanted?: number): Promise<BlueprintVersion | undefined> {
  const blueprint = await reader.load(BLUEPRINT, id);
  if (!blueprint) return undefined;
  if (wanted === undefined || wanted === blueprint.current.version) return blueprint.current;
  if (wanted > blueprint.versions) return undefined;
  for await (const { change } of reader.history(BLUEPRINT, id)) {
    if (change.name === 'published' && change.data.version === wanted) return change.data;
  }
  return undefined;
}

export const definitionHash = fact(({ input }: Asker<unknown, { definition: object }>, reader) =>
  reader.sha256(canonical(input.definition)),
);

/** The run that is to be recorded, and some that are open. Without the state, a later command settles the open runs. */
export const runs = fact(({ state, input }: Asker<BlueprintRecord | undefined, { run: string }>, reader) => {
  const open = state ? runsWorthReading(state, reader) : [];
  return loadAll(reader, RUN, [input.run, ...open]);
}, 'state-optional');

/**
 * Reading every open run for each new one would cost their number squared. A run that the cache has as reflecting may
 * have ended on another replica, so the oldest runs are read anyway, and so are a few others in rotation.
 */
function runsWorthReading({ open, revision }: BlueprintRecord, reader: Reader): string[] {
  const worthReading = open.filter((id, index) => {
    const isOldest = index < SAMPLED_RUNS;
    const isInRotation = (index + SAMPLED_RUNS * revision) % open.length < SAMPLED_RUNS;
    return isOldest || isInRotation || reader.cached(RUN, id)?.phase !== 'reflecting';
  });
  return worthReading.slice(0, MAX_READ_RUNS);
}
