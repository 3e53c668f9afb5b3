import { defineFact, refuse, type DomainReader } from '../../core/index.js';
import { SYSTEM, SYSTEM_ID } from './state.js';

/** The refusal that any kind's `claim` returns while the fact `workersHeld` is true. */
export const WORKERS_HELD_REFUSAL = refuse(
  'workers_held',
  'Workers are held since a restore, until `wakeline system release main`',
);

/**
 * Whether workers are barred from claiming work. A restore from a backup puts them on hold, until an admin has looked
 * into what happened after the backup. Only a restore does so, so a log that was never restored needs no read.
 */
export async function areWorkersHeld(reader: DomainReader): Promise<boolean> {
  if (!(await reader.wasRestored())) return false;
  const system = await reader.load(SYSTEM, SYSTEM_ID);
  return system?.workersHeld ?? false;
}

export const workersHeld = defineFact((_, reader) => areWorkersHeld(reader));
