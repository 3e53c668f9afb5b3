import type { ReactNode } from 'react';
import type { ScheduleSummary } from 'wakeline/browser';
import { Badge } from '../ui/badge.js';
import type { Tone } from '../ui/tone.js';

export type FiringOutcome = keyof ScheduleSummary['totals'];

/** `started` is neutral, because it says nothing of how the run ended. */
const TONES: Record<FiringOutcome, Tone> = { started: 'neutral', skipped: 'ended', missed: 'bad', failed: 'bad' };

export function OutcomeBadge({ outcome }: { outcome: FiringOutcome }): ReactNode {
  return <Badge state={outcome} tone={TONES[outcome]} />;
}
