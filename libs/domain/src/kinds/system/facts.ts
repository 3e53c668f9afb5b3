import { fact, refuse } from '../../core/index.js';
import { system, SYSTEM_ID, type SystemSummary } from './kind.js';

export const WORKERS_HELD = refuse(
  'workers_held',
  'Workers are held since a restore, until `wakeline system release main`',
);

/** Whether workers may claim nothing. Only a restore holds them, so an installation that never had one pays for no read. */
export const workersHeld = fact(async (_, reader) => {
  if (!(await reader.wasRestored())) return false;
  const record = await reader.load<SystemSummary>(system, SYSTEM_ID);
  return record?.workersHeld ?? false;
});
