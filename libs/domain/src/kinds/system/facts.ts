import { fact, refuse } from '../../core/index.js';
import { SYSTEM, SYSTEM_ID } from './state.js';

export const WORKERS_HELD = refuse(
  'workers_held',
  'Workers are held since a restore, until `wakeline system release main`',
);

/** Whether workers may claim nothing. Only a restore holds them, so an installation that never had one pays for no read. */
export const workersHeld = fact(async (_, reader) => {
  if (!(await reader.wasRestored())) return false;
  const record = await reader.load(SYSTEM, SYSTEM_ID);
  return record?.workersHeld ?? false;
});
