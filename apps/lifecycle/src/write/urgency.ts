import { ERASED_EVENT, type Change, type Emission } from '@wakeline/domain';
import { storeFullError } from '@wakeline/log';
import type { Capacity } from '../environment.js';
import { SWEEPER_ORIGIN, type CommandRequest } from './request.js';

/** Throws if the store is full, unless each event is urgent enough to use the store's reserve. */
export function requireRoom(capacity: Capacity, request: CommandRequest, { changes }: Emission): void {
  if (capacity.isFull && !changes.every((change) => isUrgent(request, change))) throw storeFullError();
}

function isUrgent({ kind, origin, isErasing }: CommandRequest, change: Change): boolean {
  if (isErasing) return true;
  if (kind.erasure && [kind.erasure.tombstone, ERASED_EVENT].includes(change.name)) return true;
  // A deadline may have passed only because the full store refused a holder's report.
  if (origin === SWEEPER_ORIGIN) return false;
  return kind.isUrgent?.(change) ?? false;
}
