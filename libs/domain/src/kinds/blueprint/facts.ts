// What a blueprint's decisions need to know besides the blueprint's state, and the lookup of a blueprint's versions.
import { canonical, fact, loadAll, type Asker, type Reader } from '../../core/index.js';
import { RUN } from '../run/state.js';
import type { BlueprintVersion } from './events.js';
import { BLUEPRINT, type BlueprintRecord } from './state.js';

const RUNS_PER_SAMPLE = 2;
const MAX_OPEN_RUNS_TO_LOAD = 256;

/** Reads one version of a blueprint, by default the current version. Any other version is found in the history. */
export async function readBlueprintVersion(
  reader: Reader,
  id: string,
  version?: number,
): Promise<BlueprintVersion | undefined> {
  const blueprint = await reader.load(BLUEPRINT, id);
  if (!blueprint) return undefined;
  if (version === undefined || version === blueprint.current.version) return blueprint.current;
  if (version > blueprint.versions) return undefined;

  for await (const { change } of reader.history(BLUEPRINT, id)) {
    if (change.name === 'published' && change.data.version === version) return change.data;
  }
  return undefined;
}

/** For `publish`: the hash by which an unchanged definition is recognised. */
export const definitionHash = fact(({ input }: Asker<unknown, { definition: object }>, reader) =>
  reader.sha256(canonical(input.definition)),
);

/**
 * For `record`: the run that is to be recorded, and some of the blueprint's open runs. An open run was recorded
 * earlier, and stays in the blueprint's state until a later `record` finds that the run has left the phase
 * `reflecting`. If this fact is read without the state, the open runs are left to a later command.
 */
export const runsForRecord = fact(({ state, input }: Asker<BlueprintRecord | undefined, { run: string }>, reader) => {
  const openRunIds = state ? chooseOpenRunsToLoad(state, reader) : [];
  return loadAll(reader, RUN, [input.run, ...openRunIds]);
}, 'state-optional');

/**
 * Loading every open run for each new run would take quadratic time, so the runs that the cache shows as still
 * reflecting are mostly skipped. Such a run may have ended on another replica, though. So the oldest runs are loaded
 * anyway, and so is a sample that rotates through the list as the blueprint's revision rises.
 */
function chooseOpenRunsToLoad({ open, revision }: BlueprintRecord, reader: Reader): string[] {
  const chosenIds = open.filter((id, index) => {
    const isAmongOldest = index < RUNS_PER_SAMPLE;
    const isInRotatingSample = (index + RUNS_PER_SAMPLE * revision) % open.length < RUNS_PER_SAMPLE;
    return isAmongOldest || isInRotatingSample || reader.cached(RUN, id)?.phase !== 'reflecting';
  });
  return chosenIds.slice(0, MAX_OPEN_RUNS_TO_LOAD);
}
