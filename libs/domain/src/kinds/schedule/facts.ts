// What a schedule's decisions need to know besides the schedule's state.
import { defineFact, ignoreError, type DomainReader, type FactRequest } from '../../core/index.js';
import { readBlueprintVersion } from '../blueprint/facts.js';
import { RUN } from '../run/state.js';
import type { SetScheduleInput } from './inputs.js';
import type { ScheduleRecord } from './state.js';

/** For `set`: whether it names a blueprint that is not published. Otherwise only the first firing would show that. */
export const isBlueprintMissing = defineFact(async ({ input }: FactRequest<unknown, SetScheduleInput>, reader) => {
  const { blueprint, version } = input.start;
  return blueprint !== undefined && (await readBlueprintVersion(reader, blueprint, version)) === undefined;
});

export type LastRunFact = { isLastRunUnfinished: boolean };

export const isLastRunUnfinished = defineFact(({ state }: FactRequest<ScheduleRecord, unknown>, reader) =>
  isRunUnfinished(reader, state.lastRun),
);

/** A quarantined run can't go on, so it counts as finished. Otherwise it would block its schedule for good. */
export async function isRunUnfinished(reader: DomainReader, id: string | null): Promise<boolean> {
  if (id === null) return false;
  const run = await reader.load(RUN, id).catch(ignoreError('quarantined'));
  return run !== undefined && run.outcome === null;
}
