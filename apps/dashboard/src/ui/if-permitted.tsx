import type { ReactNode } from 'react';
import { useMayCommand, type OperationName } from '../api/permissions.js';

/** Renders its children only in the present, and only for a caller who may send the command, such as `run.cancel`. */
export function IfPermitted({ requires, children }: { requires: OperationName; children: ReactNode }): ReactNode {
  const mayCommand = useMayCommand(requires);
  return mayCommand && children;
}
