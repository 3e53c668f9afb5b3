import type { ReactNode } from 'react';
import { EmptyState } from '../ui/empty-state.js';

/** Stands in for a period that has no calls. */
export function NoCalls(): ReactNode {
  return (
    <EmptyState cliCommand="wakeline exec --proxy --id researcher -- python3 agent.py">
      No model was called in this period. Run a program behind the proxy to see each of its calls and what it cost:
    </EmptyState>
  );
}
