import type { ReactNode } from 'react';
import type { RunSummary } from 'wakeline/browser';
import { Badge } from '../ui/badge.js';

/**
 * A run's outcome if it has ended, and otherwise its state.
 * A run that waits for a person stands out.
 */
export function RunBadge({ run: { outcome, state, question } }: { run: RunSummary }): ReactNode {
  return <Badge state={outcome ?? state} tone={question && !outcome ? 'attention' : undefined} />;
}
