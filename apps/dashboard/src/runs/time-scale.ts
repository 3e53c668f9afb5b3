import type { StepProgress } from './step-progress.js';

/** The stretch of time that the full width of a row of the waterfall stands for. */
export interface TimeScale {
  startMs: number;
  lengthMs: number;
  /** Where the bars end that are still growing. */
  nowMs: number;
}

/** The shortest scale that has room for all bars of these steps. */
export function timeScaleOf(steps: StepProgress[], nowMs: number): TimeScale {
  const bars = steps.flatMap((step) => step.bars);
  const startMs = bars.reduce((earliestMs, { fromMs }) => Math.min(earliestMs, fromMs), Infinity);
  // The length is at least 1, because positions are divided by it.
  const lengthMs = bars.reduce((longestMs, { toMs = nowMs }) => Math.max(longestMs, toMs - startMs), 1);
  return { startMs, lengthMs, nowMs };
}
