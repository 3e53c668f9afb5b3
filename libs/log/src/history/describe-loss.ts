import { counted, type SetAside } from '@wakeline/domain';
import type { Loss, PositionRange } from './gap-ledger.js';

const MAX_SHOWN_RANGES = 10;

/** What an admin can do about lost events. It follows a description of the loss. */
export const LOSS_REMEDY =
  'Restore a backup with `wakeline restore`, or with `wakeline dev --data NEW --restore BACKUP`. ' +
  'A restore brings back what was deleted or revoked after the backup. ' +
  'To continue without those events, run `wakeline system accept main`';

/** Tells a person how many events the log has lost, and where. `doctor`, `verify`, `backup` and `restore` print it. */
export function describeLoss({ count, among }: Loss): string {
  const isEveryPositionLost = count === countPositions(among);
  const preposition = isEveryPositionLost ? 'at' : 'among';
  const summary = `${counted(count, 'event is', 'events are')} lost or damaged, ${preposition} ${describePositions(among)}`;
  if (isEveryPositionLost && among.length === 1) return summary;
  return `${summary}. Some of those positions may be of events that a delete erased, which count as lost only if that delete is lost too`;
}

/** Tells a person that views have set tables aside, because those tables have events that the log has lost. */
export function describeSetAside(setAside: readonly SetAside[]): string {
  const first = Math.min(...setAside.map(({ from }) => from));
  const last = Math.max(...setAside.map(({ through }) => through));
  // The example is the last schema, which is the audit trail's. Its tables have every event whole.
  const schemas = `${counted(setAside.length, 'schema')}, such as ${setAside.at(-1)?.schema}`;
  return `the log lacks what the views had read at ${describePositions([[first, last]])}. Their tables are set aside in ${schemas}`;
}

function describePositions(ranges: readonly PositionRange[]): string {
  const noun = countPositions(ranges) === 1 ? 'position' : 'positions';
  const shown = ranges.slice(0, MAX_SHOWN_RANGES).map(describeRange);
  const suffix = ranges.length > MAX_SHOWN_RANGES ? ', and others' : '';
  return `${noun} ${shown.join(', ')}${suffix}`;
}

function describeRange([first, last]: PositionRange): string {
  return first === last ? `${first}` : `${first} to ${last}`;
}

function countPositions(ranges: readonly PositionRange[]): number {
  return ranges.reduce((sum, [first, last]) => sum + last - first + 1, 0);
}
