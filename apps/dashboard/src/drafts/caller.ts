import { useCell } from '../live/cell.js';
import { session } from '../live/session.js';

/** The name that the caller's events and entities carry. */
export function useCallerName(): string {
  const now = useCell(session);
  return now.state === 'open' ? now.identity.name : '';
}
