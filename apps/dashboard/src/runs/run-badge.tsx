import type { ReactNode } from 'react';
import type { RunSummary } from 'wakeline/browser';
import { Badge } from '../ui/badge.js';

/**
 * A run's outcome if it has ended, and otherwise its state.
 * A run that is `waiting` waits for a person, so it stands out.
 */
export function RunBadge({ run: { outcome, state } }: { run: RunSummary }): ReactNode {
  return <Badge state={outcome ?? state} tone={state === 'waiting' ? 'attention' : undefined} />;
}
