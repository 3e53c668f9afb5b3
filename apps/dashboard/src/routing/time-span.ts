// The time span says how far back the rewind slider, the agents' timelines and the list of recent failures reach.
// The person chooses it in the time bar, and it is kept in the address as `span`.

import { sessionStore } from '../api/session.js';
import { useStore } from '../state/store.js';
import { useRoute } from './route.js';

export const DEFAULT_SPAN = '15 min';
const DEFAULT_SPAN_MS = 900_000;
export const SPANS_MS: Record<string, number> = {
  [DEFAULT_SPAN]: DEFAULT_SPAN_MS,
  '1 hour': 3_600_000,
  '1 day': 86_400_000,
  all: Infinity,
};
const MIN_SPAN_MS = 30_000;
const MARGIN_BEFORE_FIRST_EVENT_MS = 1000;

/**
 * When the chosen span starts, if it ends at `endMs`.
 * Beyond its minimum length, it reaches no further back than the log does.
 */
export function useSpanStartMs(endMs: number): number {
  const { span = '' } = useRoute().params;
  const session = useStore(sessionStore);

  // `Number` rejects a name such as `constructor`, which every object has.
  const spanMs = Number(SPANS_MS[span]) || DEFAULT_SPAN_MS;
  const earliestMs = session.state === 'open' ? session.firstEventMs - MARGIN_BEFORE_FIRST_EVENT_MS : 0;
  const startMs = Math.max(earliestMs, endMs - spanMs);
  return Math.min(endMs - MIN_SPAN_MS, startMs);
}
