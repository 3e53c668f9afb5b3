// Prints the fault suite's results: how long each kind of fault took to recover from, and which rules were broken.
import type { Operation, RoundTiming, Violation } from './history.js';

const MAX_DETAILS_PER_RULE = 3;

/** Prints a row for each kind of fault. Its times come only from rounds that had no second fault to blur them. */
export function printRecoveryTable(rounds: RoundTiming[], operations: Operation[]): void {
  const writeTimesMs = operations
    .filter(({ answer }) => answer.is === 'acknowledged' && answer.eventId)
    .map(({ endedMs }) => endedMs);
  const rowOf = (count: number, timed: RoundTiming[]): object => ({
    count,
    'recovery, s (median / most)': formatMedianAndMax(timed.map(({ undoneMs, recoveredMs }) => recoveredMs - undoneMs)),
    'no write, s (median / most)': formatMedianAndMax(timed.map((round) => longestWriteGapMs(round, writeTimesMs))),
  });

  const table: Record<string, object> = {};
  const injectedKinds = rounds.flatMap(({ kinds }) => kinds);
  for (const kind of new Set(injectedKinds.toSorted())) {
    const count = injectedKinds.filter((other) => other === kind).length;
    const singleRounds = rounds.filter(({ kinds }) => kinds.length === 1 && kinds[0] === kind);
    table[kind] = rowOf(count, singleRounds);
  }
  const pairedRounds = rounds.filter(({ kinds }) => kinds.length > 1);
  table['of those, two at once'] = rowOf(2 * pairedRounds.length, pairedRounds);
  console.table(table);
}

export function printViolations(violations: Violation[]): void {
  for (const rule of new Set(violations.map((violation) => violation.rule))) {
    const ofRule = violations.filter((violation) => violation.rule === rule);
    console.log(`  ${rule}: ${ofRule.length}`);
    for (const { detail } of ofRule.slice(0, MAX_DETAILS_PER_RULE)) console.log(`    ${detail}`);
  }
}

export function toSeconds(ms: number): number {
  return Number((ms / 1000).toFixed(1));
}

/** The longest time within a round in which no client got an event stored. */
function longestWriteGapMs({ beganMs, recoveredMs }: RoundTiming, writeTimesMs: number[]): number {
  const times = [beganMs, ...writeTimesMs.filter((time) => time > beganMs && time < recoveredMs), recoveredMs];
  return times.reduce((longest, time, index) => Math.max(longest, time - (times[index - 1] ?? time)), 0);
}

function formatMedianAndMax(timesMs: number[]): string {
  if (timesMs.length === 0) return '';
  const sorted = timesMs.toSorted((a, b) => a - b);
  const medianMs = sorted[Math.floor(sorted.length / 2)] ?? 0;
  const maxMs = sorted.at(-1) ?? 0;
  return `${toSeconds(medianMs)} / ${toSeconds(maxMs)}`;
}
