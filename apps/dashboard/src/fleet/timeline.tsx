import type { ReactNode } from 'react';
import { useIsPast, usePastTime, useShownTimeMs } from '../routing/moment.js';
import { useSpanStartMs } from '../routing/time-span.js';
import { formatTime } from '../ui/format.js';
import { toneOf } from '../ui/tone.js';
import { MAX_TRANSITIONS, useTransitions } from './use-transitions.js';

const MAX_STATES_IN_LABEL = 5;
const TRUNCATED_TEXT = 'earlier transitions not drawn';

/**
 * A horizontal strip of an agent's states over the time span that is shown, with a bar for each state.
 * The styles give each state its own height or pattern, as well as its colour.
 */
export function StateTimeline({ agentId }: { agentId: string }): ReactNode {
  const transitions = useTransitions(agentId);
  const endMs = useShownTimeMs();
  const isPast = useIsPast();
  const startMs = useSpanStartMs(endMs);
  const percentOf = (ms: number): number => {
    const percent = (100 * (ms - startMs)) / (endMs - startMs);
    return Math.max(0, Math.min(100, percent));
  };

  // Just after a rewind, the list still has transitions from after the moment that is shown.
  const untilEnd = isPast ? transitions.filter(({ atMs }) => atMs <= endMs) : transitions;
  // A state lasts until the next transition, so it is in view unless that transition came before the span.
  const inView = untilEnd.filter((_, index) => (untilEnd[index + 1]?.atMs ?? Infinity) > startMs);
  // A full list may have dropped older transitions, so nothing is known of the time before its first transition.
  const knownFromMs = transitions.length === MAX_TRANSITIONS ? (transitions[0]?.atMs ?? 0) : 0;
  const latestStates = inView.slice(-MAX_STATES_IN_LABEL).map(({ state }) => state);

  return (
    <div className="lane" role="img" aria-label={`Lately: ${latestStates.join(', ') || 'no change of state'}`}>
      {knownFromMs > startMs && (
        <span className="truncated" style={{ width: `${percentOf(knownFromMs)}%` }} title={TRUNCATED_TEXT}>
          {TRUNCATED_TEXT}
        </span>
      )}
      {inView.map(({ position, atMs, state }, index) => {
        const untilMs = inView[index + 1]?.atMs ?? endMs;
        // A bar is at least 3px wide, so a state that has only just begun starts that far from the right edge.
        const style = { left: `min(${percentOf(atMs)}%, 100% - 3px)`, right: `${100 - percentOf(untilMs)}%` };
        return <i key={position} className={toneOf(state)} title={`${state} from ${formatTime(atMs)}`} style={style} />;
      })}
    </div>
  );
}

/** The times at the start, the middle and the end of the timelines. */
export function TimelineAxis(): ReactNode {
  const endMs = useShownTimeMs();
  const at = usePastTime();
  const startMs = useSpanStartMs(endMs);
  return (
    <div className="axis" aria-hidden="true">
      <span>{formatTime(startMs)}</span>
      <span>{formatTime((startMs + endMs) / 2)}</span>
      <span>{at ? formatTime(at) : 'now'}</span>
    </div>
  );
}
