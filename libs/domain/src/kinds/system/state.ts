import { z } from 'zod';
import { Position, Time, type CloudEvent, type KindRef } from '../../core/index.js';
import type { SystemChange } from './events.js';

/** The id of the one entity of the kind `system`, which records what was done to the log itself. */
export const SYSTEM_ID = 'main';

/** The system's state. The API shows the state as it is. */
export const SystemSummary = z.object({
  id: z.string(),
  workersHeld: z.boolean().describe('True from a restore until an admin releases the workers'),
  restoredAt: Time.nullable().describe('When the log was last restored. Null if it never was'),
  removedMessages: z.int().describe('How many foreign messages were removed from the log'),
  /** The position of the foreign message that was removed last. */
  lastRemoved: Position.nullable(),
  revision: z.int(),
});
export type SystemSummary = z.infer<typeof SystemSummary>;

export const SYSTEM: KindRef<SystemSummary> = { name: 'system' };

/** The state before the system's first event. */
export const INITIAL_STATE: SystemSummary = {
  id: SYSTEM_ID,
  workersHeld: false,
  restoredAt: null,
  removedMessages: 0,
  lastRemoved: null,
  revision: 0,
};

export function fold(
  before: SystemSummary | undefined,
  { name, data }: SystemChange,
  event: CloudEvent,
): SystemSummary {
  const state = { ...(before ?? INITIAL_STATE), revision: event.revision };
  if (name === 'restored') return { ...state, workersHeld: true, restoredAt: event.time };
  if (name === 'accepted') return state;
  if (name === 'released') return { ...state, workersHeld: false };
  return { ...state, removedMessages: state.removedMessages + 1, lastRemoved: data.position };
}
