// Tells the pages what the caller may do, so that they offer nothing that the server would deny.

import { rolesFor } from 'wakeline/browser';
import { useIsPast } from '../routing/moment.js';
import { useStore } from '../state/store.js';
import { sessionStore } from './session.js';

/** The name of a command or a query, such as `run.cancel`. */
export type OperationName = `${string}.${string}`;

/** Whether the catalogue lets the caller's role send this command or query. */
export function useRoleAllows(operation: OperationName): boolean {
  const session = useStore(sessionStore);
  return session.state === 'open' && rolesFor(operation).includes(session.identity.role);
}

/** Whether the caller may send this command now. Nobody may while the dashboard shows the past. */
export function useMayCommand(command: OperationName): boolean {
  const isAllowed = useRoleAllows(command);
  const isPast = useIsPast();
  return isAllowed && !isPast;
}
