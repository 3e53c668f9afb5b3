// How a call's outcome and its cost are shown, in the list and on the call's page.

import type { ReactNode } from 'react';
import { formatUsd, type CallSummary } from 'wakeline/browser';
import { Badge } from '../../ui/badge.js';
import type { Tone } from '../../ui/tone.js';

export const OUTCOME_TONES: Record<NonNullable<CallSummary['outcome']>, Tone> = {
  succeeded: 'good',
  failed: 'bad',
  refused: 'bad',
  lost: 'attention',
  abandoned: 'ended',
  withdrawn: 'ended',
};

export function CallBadge({ call: { outcome } }: { call: CallSummary }): ReactNode {
  return outcome ? <Badge state={outcome} tone={OUTCOME_TONES[outcome]} /> : <Badge state="under way" tone="live" />;
}

/** Whether the call went out and has ended, so that it has tokens and a cost to show. */
export function hasUsage({ outcome }: CallSummary): boolean {
  return outcome !== null && outcome !== 'refused' && outcome !== 'withdrawn';
}

export function describeCost({ costUsd, estimated }: CallSummary): string {
  if (costUsd === null) return 'No price';
  return estimated ? `About ${formatUsd(costUsd)}` : formatUsd(costUsd);
}
